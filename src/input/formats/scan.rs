//! Finds the bytes that give text its structure, 32 at a time. CSV and JSON are both read with it.
//!
//! A call to `memchr` costs more than a short cell takes to read, so one comparison here serves all the marks in a block.

use wide::u8x32;

pub const BLOCK: usize = 32;

/// The bytes from `at` on. Past the end they are a letter, which marks nothing.
#[inline(always)]
pub fn block(bytes: &[u8], at: usize) -> u8x32 {
    let rest = bytes.get(at..).unwrap_or_default();
    u8x32::from_array(rest.first_chunk().copied().unwrap_or_else(|| padded(rest)))
}

#[cold]
fn padded(rest: &[u8]) -> [u8; BLOCK] {
    std::array::from_fn(|index| rest.get(index).copied().unwrap_or(b'x'))
}

/// A bit for each byte of `block` that is one of `wanted`.
#[inline(always)]
pub fn any_of<const N: usize>(block: u8x32, wanted: [u8; N]) -> u32 {
    wanted.into_iter().fold(u8x32::splat(0), |found, byte| found | block.simd_eq(u8x32::splat(byte))).to_bitmask()
}

/// A bit for each byte that follows an escape which is not itself escaped. `carried` takes that on to the next block.
#[inline(always)]
pub fn escaped_by(escapes: u32, carried: &mut u32) -> u32 {
    const ODD: u32 = 0xaaaa_aaaa;
    // The subtraction's borrow runs along each row of escapes, and so tells rows of odd length from even.
    let starts = escapes & !*carried;
    let runs = (starts << 1 | ODD).wrapping_sub(starts) ^ ODD;
    runs ^ (escapes | std::mem::replace(carried, (runs & escapes) >> (BLOCK - 1)))
}

/// A bit for each control character.
#[inline(always)]
pub fn controls(block: u8x32) -> u32 {
    block.min(u8x32::splat(0x1f)).simd_eq(block).to_bitmask()
}

/// Where the `wanted` bytes are in the 64 from `at` on, written to `positions`. Returns how many there are.
#[inline(always)]
pub fn list(bytes: &[u8], at: usize, wanted: [u8; 4], positions: &mut [u32]) -> usize {
    let mut bits =
        u64::from(any_of(block(bytes, at), wanted)) | u64::from(any_of(block(bytes, at + BLOCK), wanted)) << BLOCK;
    let count = bits.count_ones() as usize;
    // Writing eight at a time, needed or not, spares a branch that could not be predicted.
    for eight in positions.as_chunks_mut::<8>().0 {
        for position in eight {
            *position = at as u32 + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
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
