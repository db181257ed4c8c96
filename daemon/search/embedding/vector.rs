//! A direction in a model's space, at one byte a dimension.

use anyhow::{Result, ensure};
use wide::{i8x16, i16x16, i32x8};

/// Only its direction counts, so its largest value is stretched to fill the byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vector(Vec<i8>);

impl Vector {
    pub fn quantize(values: &[f32]) -> Result<Self> {
        ensure!(values.iter().all(|value| value.is_finite()), "it gave values that are no numbers");
        let largest = values.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
        let byte = |value: &f32| (value / largest * f32::from(i8::MAX)).round() as i8;
        Ok(Self(values.iter().map(byte).collect()))
    }

    /// The direction that several share.
    pub fn mean(vectors: &[Self]) -> Result<Self> {
        let mut sum = vec![0.0; vectors.first().map_or(0, |first| first.0.len())];
        for Self(values) in vectors {
            let scale = inverse_length(values);
            sum.iter_mut().zip(values).for_each(|(sum, &value)| *sum += f32::from(value) * scale);
        }
        Self::quantize(&sum)
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.iter().map(|byte| byte.cast_signed()).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().map(|value| value.cast_unsigned()).collect()
    }

    pub fn values(&self) -> &[i8] {
        &self.0
    }

    /// 0 if either has no direction, as the vector of an empty text has none.
    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.0, &other.0) * inverse_length(&self.0) * inverse_length(&other.0)
    }
}

/// The vector instructions are spelled out, since a build for size does not find them.
pub fn dot(left: &[i8], right: &[i8]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks(), right.as_chunks());
    let widen = |values: &[i8; 16]| i16x16::from(i8x16::from_array(*values));
    let mut sums = i32x8::ZERO;
    for (left, right) in left.iter().zip(right) {
        sums += widen(left).dot(widen(right));
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&a, &b)| i32::from(a) * i32::from(b));
    rest.fold(sums.reduce_add(), i32::wrapping_add) as f32
}

pub fn inverse_length(values: &[i8]) -> f32 {
    let square = dot(values, values);
    if square > 0.0 { square.sqrt().recip() } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dot_product_counts_whole_blocks_and_the_rest() {
        assert_eq!(dot(&[-127; 35], &[126; 35]), -35.0 * 127.0 * 126.0);
    }

    #[test]
    fn a_byte_a_dimension_keeps_the_angle_whatever_the_length() {
        let vector = |values: &[f32]| Vector::quantize(values).unwrap();
        let (left, right) = (vector(&[3e-4, -4e-4, 0.0]), vector(&[40.0, -30.0, 0.0]));
        assert!((left.cosine(&right) - 0.96).abs() < 0.005);
        assert_eq!(Vector::from_bytes(&left.to_bytes()), left);
        assert_eq!(vector(&[0.0; 3]).cosine(&left), 0.0);
        assert!(Vector::quantize(&[1.0, f32::NAN]).is_err());
    }
}
