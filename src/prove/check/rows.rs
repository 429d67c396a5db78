//! Arrays as sets of rows, for results whose order means nothing.
//!
//! A row is a slice along the first axis. Arrays that belong together, as the fields of a struct do, are sorted
//! as one table, so that a record stays whole: keys `[2, 1]` with values `[5, 7]` become `[1, 2]` with `[7, 5]`.

use std::cmp::Ordering;

use crate::base::array::{Array, Number};
use crate::base::verdict::Noise;
use crate::case::golden::Order;

/// Two runs of the reference that are further apart than this differ by more than rounding.
const MORE_THAN_ROUNDING: f64 = 1e-3;

pub(super) fn row_count(array: &Array) -> usize {
    array.layout.shape.first().copied().unwrap_or(1).max(1)
}

fn row(array: &Array, index: usize) -> &[u8] {
    let bytes = array.bytes.len() / row_count(array);
    &array.bytes[index * bytes..][..bytes]
}

fn compare_rows(array: &Array, a: usize, b: usize) -> Ordering {
    let scalar = array.layout.scalar;
    let numbers = |index| row(array, index).chunks_exact(scalar.bytes()).map(|bytes| scalar.decode(bytes));
    let mut orders = numbers(a).zip(numbers(b)).map(|pair| match pair {
        (Number::Integer(a), Number::Integer(b)) => a.cmp(&b),
        (a, b) => {
            let (a, b) = (a.as_f64(), b.as_f64());
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        }
    });
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// The columns, which have as many rows each, with their rows in rising order.
pub(super) fn sorted(columns: &[&Array]) -> Vec<Array> {
    // Integers decide first, since rounding cannot change their order.
    let mut keys = columns.to_vec();
    keys.sort_by_key(|column| column.layout.scalar.is_float());
    let mut indices: Vec<usize> = (0..columns.first().map_or(0, |first| row_count(first))).collect();
    indices.sort_by(|&a, &b| {
        keys.iter().map(|key| compare_rows(key, a, b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
    let rearranged = |column: &&Array| {
        Array::new(
            column.layout.clone(),
            indices.iter().flat_map(|&index| row(column, index)).copied().collect(),
        )
    };
    columns.iter().map(rearranged).collect()
}

fn are_near(a: &Array, b: &Array) -> bool {
    let noise = Noise::of_norm(a, b);
    noise.unlike == 0 && noise.relative_l2 <= MORE_THAN_ROUNDING
}

/// Whether two tables have the same rows, but for rounding.
pub(super) fn have_the_same_rows(a: &[&Array], b: &[&Array]) -> bool {
    sorted(a).iter().zip(&sorted(b)).all(|(a, b)| are_near(a, b))
}

/// What two runs of the reference show about an array's dependence on the order of threads.
pub(crate) fn order_between(a: &Array, b: &Array) -> Order {
    if a == b || are_near(a, b) {
        Order::Fixed
    } else if have_the_same_rows(&[a], &[b]) {
        Order::Permuted { apart_from: Vec::new() }
    } else {
        Order::Varies
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_stays_whole() {
        let (keys, values) =
            (Array::from_slice(&[3], &[2, 1, 3]), Array::from_slice(&[3], &[5f32, 7.0, 6.0]));
        let table = sorted(&[&values, &keys]);
        assert_eq!(
            (table[0].to_vec::<f32>(), table[1].to_vec::<i32>()),
            (vec![7.0, 5.0, 6.0], vec![1, 2, 3])
        );
        let torn = Array::from_slice(&[3], &[7f32, 5.0, 6.0]);
        assert!(have_the_same_rows(&[&values], &[&torn]));
        assert!(!have_the_same_rows(&[&keys, &values], &[&keys, &torn]));
    }

    #[test]
    fn rounding_is_told_from_another_order_and_from_other_values() {
        let between = |other: [f32; 2]| {
            order_between(&Array::from_slice(&[2], &[1f32, 2.0]), &Array::from_slice(&[2], &other))
        };
        assert_eq!(between([1.0, 2.000_001]), Order::Fixed);
        assert!(matches!(between([2.0, 1.0]), Order::Permuted { .. }));
        assert_eq!(between([1.0, 3.0]), Order::Varies);
    }
}
