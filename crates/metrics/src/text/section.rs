//! Prometheus text that is compressed once, when it is written, and only sent when it is scraped.
//!
//! A [`Section`] is raw deflate that ends on a byte boundary and refers to nothing before it. Any
//! list of sections is therefore one valid gzip member once it has a header, a last block and a
//! trailer, whose checksum follows from those of the sections.

use std::io::{Read, Write};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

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

    /// The length of its text, in bytes.
    pub fn text_len(&self) -> u64 {
        self.text_len
    }

    /// The text, a chunk at a time.
    fn inflate(self) -> impl Iterator<Item = Bytes> {
        let mut decoder = DeflateDecoder::new(self.deflated.chain(LAST_BLOCK).reader());
        (0..self.text_len).step_by(PLAIN_CHUNK as usize).map(move |start| {
            let mut chunk = vec![0; PLAIN_CHUNK.min(self.text_len - start) as usize];
            decoder.read_exact(&mut chunk).expect("a section holds what was written to it");
            chunk.into()
        })
    }
}

/// Writes a section a little at a time, so that its text is never held whole.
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

    pub fn is_empty(&self) -> bool {
        self.text_len == 0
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

/// The text of `sections` in their order, a chunk at a time.
pub fn plain(sections: Vec<Section>) -> impl Iterator<Item = Bytes> {
    sections.into_iter().flat_map(Section::inflate)
}

pub(crate) fn text_of(sections: &[Section]) -> String {
    let chunks: Vec<_> = plain(sections.to_vec()).collect();
    String::from_utf8_lossy(&chunks.concat()).into_owned()
}

/// The same text as gzip, which takes no compressing. It is one member, because some clients stop
/// after the first.
pub fn gzip(sections: Vec<Section>) -> Vec<Bytes> {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads the first member only, and checks its trailer.
    fn gunzip(sections: Vec<Section>) -> String {
        let body = gzip(sections).concat();
        std::io::read_to_string(flate2::read::GzDecoder::new(&body[..])).unwrap()
    }

    #[test]
    fn sections_from_one_writer_join_in_any_order_into_one_gzip_member() {
        let long =
            (0..20_000).map(|n| format!("docs{{index=\"logs-{n}\"}} {}\n", n * 7919)).collect();
        let mut texts = ["up 1\n".into(), String::new(), long, "up_too 1\n".into()];
        let mut writer = SectionWriter::new();
        let mut sections = Vec::new();
        for text in &texts {
            text.as_bytes().chunks(1000).for_each(|chunk| writer.write(chunk));
            sections.push(writer.finish());
        }
        texts.reverse();
        sections.reverse();
        assert_eq!(text_of(&sections), texts.concat());
        assert_eq!(gunzip(sections), texts.concat());
    }

    #[test]
    fn no_sections_are_an_empty_page() {
        assert_eq!(gunzip(Vec::new()), "");
    }
}
