//! Decompresses a file of several Zstandard frames; `ruzstd`'s own reader stops after the first.

use std::io::{self, BufRead, Read};

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

pub const MAGIC: &[u8; 4] = b"\x28\xb5\x2f\xfd";

pub struct Frames<R> {
    file: R,
    frame: FrameDecoder,
}

impl<R> Frames<R> {
    pub fn new(file: R) -> Frames<R> {
        Frames { file, frame: FrameDecoder::new() }
    }
}

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            let step = if !self.frame.is_finished() {
                self.frame
                    .decode_blocks(&mut self.file, BlockDecodingStrategy::UptoBlocks(1))
                    .map(drop)
            } else if self.file.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.frame.reset(&mut self.file)
            };
            step.map_err(|_| io::Error::other("its compression is truncated or damaged"))?;
        }
        self.frame.read(into)
    }
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    #[test]
    fn every_frame_is_read() {
        let frames =
            ["one ", "two"].map(|text| compress_to_vec(text.as_bytes(), CompressionLevel::Fastest));
        let file = frames.concat();
        assert_eq!(io::read_to_string(Frames::new(&file[..])).unwrap(), "one two");
        assert!(io::read_to_string(Frames::new(&file[..file.len() - 1])).is_err());
    }
}
