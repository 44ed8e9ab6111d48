//! Prometheus text that is compressed once, when it is written, and only sent when it is scraped.
//!
//! A [`Section`] is raw deflate that ends on a byte boundary and refers to nothing before it. Any
//! list of sections is therefore one valid gzip member once it has a header, a last block and a
//! trailer, whose checksum follows from those of the sections.

use std::convert::Infallible;
use std::io::{self, Read, Write};
use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use bytes::{Buf, Bytes};
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, VARY};
use http::{HeaderMap, HeaderValue};

const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";
/// Deflate, with no name and no time, from an unknown operating system.
const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty deflate block that is marked as the last.
const LAST_BLOCK: &[u8] = &[3, 0];
/// How much plain text a scrape holds at once.
const PLAIN_CHUNK: u64 = 64 * 1024;
/// Level 1 writes half as much again for little less work, and higher levels cost much for little.
const LEVEL: Compression = Compression::new(2);

/// Whole lines of Prometheus text, held compressed. Clones share the bytes.
#[derive(Clone, Debug)]
pub struct Section {
    deflated: Bytes,
    crc: Arc<Crc>,
    text_len: u64,
}

impl Section {
    /// Compresses `text`.
    pub fn from_text(text: &[u8]) -> Section {
        let mut writer = SectionWriter::new();
        writer.write(text);
        writer.finish()
    }

    /// The text, a chunk at a time.
    fn inflate(self) -> impl Iterator<Item = io::Result<Bytes>> {
        let mut decoder = DeflateDecoder::new(self.deflated.chain(LAST_BLOCK).reader());
        (0..self.text_len).step_by(PLAIN_CHUNK as usize).map(move |start| {
            let mut chunk = vec![0; PLAIN_CHUNK.min(self.text_len - start) as usize];
            decoder.read_exact(&mut chunk).map(|()| chunk.into())
        })
    }
}

/// Writes a section piece by piece, so that its text is never held whole.
pub struct SectionWriter {
    encoder: DeflateEncoder<Vec<u8>>,
    crc: Crc,
    text_len: u64,
}

impl SectionWriter {
    /// An empty section.
    pub fn new() -> SectionWriter {
        SectionWriter {
            encoder: DeflateEncoder::new(Vec::new(), LEVEL),
            crc: Crc::new(),
            text_len: 0,
        }
    }

    /// Appends `text`.
    pub fn write(&mut self, text: &[u8]) {
        self.crc.update(text);
        self.text_len += text.len() as u64;
        self.encoder.write_all(text).expect("writing to memory cannot fail");
    }

    /// Ends the section, and leaves the writer ready for another.
    pub fn finish(&mut self) -> Section {
        self.encoder.flush().expect("writing to memory cannot fail");
        // Copied before the reset, which would append a last block.
        let deflated = Bytes::copy_from_slice(self.encoder.get_ref());
        self.encoder.reset(Vec::new()).expect("writing to memory cannot fail");
        Section {
            deflated,
            crc: Arc::new(std::mem::take(&mut self.crc)),
            text_len: std::mem::take(&mut self.text_len),
        }
    }
}

/// Answers a scrape with `sections` in their order, as gzip if the request accepts it.
pub fn respond(sections: Vec<Section>, request_headers: &HeaderMap) -> Response {
    let gzip = accepts_gzip(request_headers);
    let (length, body) = if gzip {
        let chunks = gzip_member(sections);
        let length = chunks.iter().map(|chunk| chunk.len() as u64).sum::<u64>();
        (
            length,
            Body::from_stream(futures::stream::iter(chunks.into_iter().map(Ok::<_, Infallible>))),
        )
    } else {
        let length = sections.iter().map(|section| section.text_len).sum();
        (
            length,
            Body::from_stream(futures::stream::iter(
                sections.into_iter().flat_map(Section::inflate),
            )),
        )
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

/// The text of `sections`, for tests to read.
#[cfg(test)]
pub fn text_of(sections: &[Section]) -> String {
    let chunks = sections.iter().cloned().flat_map(Section::inflate);
    String::from_utf8(chunks.flat_map(Result::unwrap).collect()).unwrap()
}

/// One member rather than one for each section, because some clients stop after the first.
fn gzip_member(sections: Vec<Section>) -> Vec<Bytes> {
    let mut crc = Crc::new();
    let mut chunks = vec![Bytes::from_static(GZIP_HEADER)];
    for section in sections {
        crc.combine(&section.crc);
        chunks.push(section.deflated);
    }
    chunks
        .push([LAST_BLOCK, &crc.sum().to_le_bytes(), &crc.amount().to_le_bytes()].concat().into());
    chunks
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

    async fn scrape(sections: Vec<Section>, accept: &'static str) -> (HeaderMap, Bytes) {
        let request = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static(accept))]);
        let (head, body) = respond(sections, &request).into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        assert_eq!(head.headers[CONTENT_LENGTH], body.len().to_string());
        (head.headers, body)
    }

    /// Reads the first member only, and checks its trailer.
    fn gunzip(body: &[u8]) -> String {
        io::read_to_string(flate2::read::GzDecoder::new(body)).unwrap()
    }

    fn texts() -> [String; 4] {
        let long =
            (0..20_000).map(|n| format!("docs{{index=\"logs-{n}\"}} {}\n", n * 7919)).collect();
        ["up 1\n".into(), String::new(), long, "up_too 1\n".into()]
    }

    #[tokio::test]
    async fn sections_from_one_writer_join_in_any_order_into_one_gzip_member() {
        let mut writer = SectionWriter::new();
        let mut texts = texts();
        let mut sections = Vec::new();
        for text in &texts {
            text.as_bytes().chunks(1000).for_each(|chunk| writer.write(chunk));
            sections.push(writer.finish());
        }
        texts.reverse();
        sections.reverse();

        let (headers, body) = scrape(sections, "zstd, GZIP;q=0.5").await;
        assert_eq!(headers[CONTENT_ENCODING], "gzip");
        assert_eq!(gunzip(&body), texts.concat());
    }

    #[tokio::test]
    async fn a_scraper_that_does_not_accept_gzip_gets_the_text() {
        let sections = texts().map(|text| Section::from_text(text.as_bytes())).to_vec();
        assert_eq!(text_of(&sections), texts().concat());
        for accept in ["identity", "gzip;q=0", "gzip; q=0.0, br", "x-gzipped", ""] {
            let (headers, body) = scrape(sections.clone(), accept).await;
            assert!(!headers.contains_key(CONTENT_ENCODING), "{accept}");
            assert_eq!(body, texts().concat());
        }
    }

    #[tokio::test]
    async fn no_sections_are_an_empty_page() {
        assert_eq!(gunzip(&scrape(Vec::new(), "gzip").await.1), "");
    }
}
