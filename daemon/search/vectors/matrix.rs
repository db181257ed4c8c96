//! Many vectors side by side in memory. A scan of 100,000 takes milliseconds, so there is no index.

use std::{collections::HashMap, hash::Hash};

use super::calibration::{Calibration, Similarity};
use crate::search::embedding::{Vector, dot, inverse_length};

pub struct Matrix<K> {
    calibration: Calibration,
    index_of: HashMap<K, usize>,
    rows: Vec<Row<K>>,
    values: Vec<i8>,
}

struct Row<K> {
    key: K,
    inverse_length: f32,
    noisiness: f32,
}

impl<K: Clone + Eq + Hash> Matrix<K> {
    /// All vectors must be of the model that was calibrated.
    pub fn new(calibration: Calibration) -> Self {
        Self { calibration, index_of: HashMap::new(), rows: Vec::new(), values: Vec::new() }
    }

    pub fn put(&mut self, key: K, vector: &Vector) {
        let values = vector.values();
        let index = *self.index_of.entry(key.clone()).or_insert(self.rows.len());
        let noisiness = self.calibration.noisiness(vector);
        let row = Row { key, inverse_length: inverse_length(values), noisiness };
        if index == self.rows.len() {
            self.rows.push(row);
            self.values.extend(values);
        } else {
            self.rows[index] = row;
            self.values[index * values.len()..][..values.len()].copy_from_slice(values);
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&K) -> bool) {
        let width = self.values.len().checked_div(self.rows.len()).unwrap_or_default();
        for index in (0..self.rows.len()).rev() {
            if is_kept(&self.rows[index].key) {
                continue;
            }
            self.index_of.remove(&self.rows.swap_remove(index).key);
            let last = self.rows.len() * width;
            self.values.copy_within(last.., index * width);
            self.values.truncate(last);
            if let Some(moved) = self.rows.get(index) {
                self.index_of.insert(moved.key.clone(), index);
            }
        }
    }

    /// Compares every row with `query`.
    pub fn scan(&self, query: &Vector) -> Vec<(K, Similarity)> {
        let noisiness = self.calibration.noisiness(query);
        let query = query.values();
        let scale = inverse_length(query);
        let compare = |(row, values): (&Row<K>, &[i8])| {
            let cosine = dot(query, values) * scale * row.inverse_length;
            (row.key.clone(), self.calibration.similarity(cosine, noisiness * row.noisiness))
        };
        self.rows.iter().zip(self.values.chunks_exact(query.len())).map(compare).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(values: [f32; 3]) -> Vector {
        Vector::quantize(&values).unwrap()
    }

    /// Each row's cosine and closeness, in hundredths.
    fn scan(matrix: &Matrix<char>, query: [f32; 3]) -> Vec<(char, [i32; 2])> {
        let round =
            |it: Similarity| [it.cosine, it.closeness].map(|it| (it * 100.0).round() as i32);
        matrix.scan(&vector(query)).into_iter().map(|(key, it)| (key, round(it))).collect()
    }

    #[test]
    fn a_new_vector_takes_the_place_of_the_old_and_shared_noise_is_no_closeness() {
        let mut matrix = Matrix::new(Calibration::new(vector([0.0, 0.0, 1.0]), 0.0));
        for (key, values) in [('a', [1.0; 3]), ('b', [0.0, 1.0, 1.0]), ('a', [2.0, 0.0, 0.0])] {
            matrix.put(key, &vector(values));
        }
        assert_eq!(scan(&matrix, [1.0, 0.0, 1.0]), [('a', [71, 71]), ('b', [50, 0])]);

        matrix.retain(|&key| key != 'a');
        assert_eq!(scan(&matrix, [1.0, 0.0, 1.0]), [('b', [50, 0])]);
        matrix.put('b', &vector([1.0, 0.0, 0.0]));
        assert_eq!(scan(&matrix, [1.0, 0.0, 1.0]), [('b', [71, 71])]);
    }
}
