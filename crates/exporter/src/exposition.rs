//! Answers a scrape.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::Response;
use futures::stream;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, VARY};
use http::{HeaderMap, HeaderValue};
use leadsman_metrics::text;
pub(crate) use leadsman_metrics::text::Section;

const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Sends `sections` in their order, as gzip if the request accepts it.
pub fn respond(sections: Vec<Section>, request_headers: &HeaderMap) -> Response {
    let gzip = accepts_gzip(request_headers);
    let (length, body) = if gzip {
        let chunks = text::gzip(sections);
        let length = chunks.iter().map(|chunk| chunk.len() as u64).sum::<u64>();
        (length, Body::from_stream(stream::iter(chunks.into_iter().map(Ok::<_, Infallible>))))
    } else {
        let length = sections.iter().map(Section::text_len).sum();
        (length, Body::from_stream(stream::iter(text::plain(sections).map(Ok::<_, Infallible>))))
    };

    let mut response = Response::new(body);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(TEXT_FORMAT));
    headers.insert(CONTENT_LENGTH, length.into());
    headers.insert(VARY, ACCEPT_ENCODING.into());
    if gzip {
        headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    response
}

fn accepts_gzip(headers: &HeaderMap) -> bool {
    let lines = headers.get_all(ACCEPT_ENCODING).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).any(|offer| {
        let (coding, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let refused = weight.split_once('=').is_some_and(|(_, q)| q.trim().parse() == Ok(0.0));
        coding.trim().eq_ignore_ascii_case("gzip") && !refused
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_scraper_that_accepts_gzip_gets_it() {
        let refusals = ["identity", "gzip;q=0", "gzip; q=0.0, br", "x-gzipped", ""];
        for accept in refusals.into_iter().chain(["zstd, GZIP;q=0.5"]) {
            let request = HeaderMap::from_iter([(ACCEPT_ENCODING, accept.parse().unwrap())]);
            let sections = vec![Section::from_text(b"up 1\n"), Section::from_text(b"down 0\n")];
            let (head, body) = respond(sections, &request).into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            assert_eq!(head.headers[CONTENT_LENGTH], body.len().to_string());
            let is_gzip = !refusals.contains(&accept);
            assert_eq!(head.headers.contains_key(CONTENT_ENCODING), is_gzip, "{accept}");
            let text = match is_gzip {
                true => std::io::read_to_string(flate2::read::GzDecoder::new(&body[..])),
                false => std::io::read_to_string(&body[..]),
            };
            assert_eq!(text.unwrap(), "up 1\ndown 0\n");
        }
    }
}
