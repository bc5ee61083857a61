//! Buffers and images, which all of a launch's threads share.

use std::borrow::Cow;

use crate::buffer::Buffer;
use crate::raster::Varying;
use crate::texture::{Image, Picture, Texels, Texture};

/// The address at which a buffer reference finds the array at this index among the inputs. The high
/// word of an address is a buffer's number, and the low one counts its bytes.
pub fn address_of(input: usize) -> u64 {
    (buffer_of(input) as u64) << 32
}

/// Buffer 0 is empty, so that a null reference leads nowhere. Then comes one for each input.
pub(crate) fn buffer_of(input: usize) -> usize {
    input + 1
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) images: Vec<Image>,
    pub(crate) arrays: Vec<GivenArray>,
    /// The first storage image that the shader may write.
    pub(crate) canvas: Option<usize>,
    /// The image that takes a fragment shader's colour as floats, and whether its rows are in reverse.
    pub(crate) target: Option<(usize, bool)>,
    pub(crate) outputs: Outputs,
}

/// What a stage of a draw leaves for the next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outputs {
    /// A record for each vertex, or for each fragment's lane.
    pub buffer: usize,
    /// The words of a vertex's record.
    pub varyings: Vec<Varying>,
    /// The named inputs that the stage took.
    pub taken: Vec<String>,
    /// The depth test may come before the fragment shader.
    pub is_early: bool,
}

/// Where an array among the inputs went.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GivenArray {
    pub input: usize,
    /// In bytes. A texture's mipmaps follow.
    pub length: usize,

    /// The bytes in a row, if the buffer holds the rows in reverse.
    pub turned_row: Option<usize>,
}

impl GivenArray {
    /// From the array's order to the buffer's, or back.
    pub fn turn<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match self.turned_row {
            Some(row) => bytes.chunks(row).rev().flatten().copied().collect(),
            None => bytes.into(),
        }
    }
}

impl Memory {
    /// What the input at this index now holds, if it is an array.
    pub fn array(&self, input: usize) -> Option<Vec<u8>> {
        let array = self.arrays.iter().find(|array| array.input == input)?;
        Some(array.turn(&self.buffers[buffer_of(input)].bytes()[..array.length]).into_owned())
    }

    pub fn has_canvas(&self) -> bool {
        self.canvas.is_some()
    }

    /// What a compute shader drew in its first writable image.
    pub fn canvas(&self) -> Option<Picture> {
        let image = &self.images[self.canvas?];
        Some(image.to_picture(&self.buffers[image.buffer]))
    }

    /// What a fragment shader drew, if its inputs had a float target.
    pub fn target(&self) -> Option<Texture> {
        let (index, turned) = self.target?;
        let (image, size) = (&self.images[index], self.images[index].levels[0].size);
        let [width, height, _] = size.map(|side| side as usize);
        let rows = (0..height).map(|row| if turned { height - 1 - row } else { row });
        let words = rows.flat_map(|row| 4 * width * row..4 * width * (row + 1));
        let rgba = words.map(|at| f32::from_bits(self.buffers[image.buffer].get(at)));
        Some(Texture { size, levels: vec![Texels::Float(rgba.collect())] })
    }

    pub(crate) fn add(&mut self, buffer: Buffer) -> usize {
        self.buffers.push(buffer);
        self.buffers.len() - 1
    }
}
