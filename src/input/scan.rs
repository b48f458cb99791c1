//! Finds the bytes that give text its structure, 32 at a time. CSV and JSON are both read with it.
//!
//! A call to `memchr` costs more than a short cell takes to read, so one comparison here serves all the marks in a block.

use wide::u8x32;

const BLOCK: usize = 32;

/// The positions, in order, of the bytes that `is_mark` picks out.
pub struct Marks<'a, F> {
    bytes: &'a [u8],
    is_mark: F,
    block: usize,
    bits: u32,
}

#[inline(always)]
pub fn equal(block: u8x32, byte: u8) -> u8x32 {
    block.simd_eq(u8x32::splat(byte))
}

impl<'a, F: Fn(u8x32) -> u8x32> Marks<'a, F> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], from: usize, is_mark: F) -> Self {
        let mut marks = Self { bytes, is_mark, block: from, bits: 0 };
        marks.load();
        marks
    }

    #[inline(always)]
    fn load(&mut self) {
        let rest = self.bytes.get(self.block..).unwrap_or_default();
        self.bits = match rest.first_chunk() {
            Some(block) => (self.is_mark)(u8x32::from_array(*block)).to_bitmask(),
            None => (self.is_mark)(padded(rest)).to_bitmask(),
        };
    }

    /// Forgets the marks before `position`.
    #[inline(always)]
    pub fn skip_to(&mut self, position: usize) {
        if position < self.block + BLOCK {
            self.bits &= u32::MAX << (position - self.block);
        } else {
            self.block = position;
            self.load();
        }
    }
}

#[cold]
fn padded(rest: &[u8]) -> u8x32 {
    let mut block = [b'x'; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    u8x32::from_array(block)
}

impl<F: Fn(u8x32) -> u8x32> Iterator for Marks<'_, F> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            if self.block + BLOCK >= self.bytes.len() {
                return None;
            }
            self.block += BLOCK;
            self.load();
        }
        let position = self.block + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(position)
    }
}

/// `a == b`, without the call that costs more than comparing a short name does.
#[inline(always)]
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        length if length != b.len() => false,
        0 => true,
        length @ 1..4 => a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - 1] == b[length - 1],
        4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => a == b,
    }
}
