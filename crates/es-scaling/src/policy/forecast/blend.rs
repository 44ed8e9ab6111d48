//! Weighs several guesses by least squares over their recent record.

use serde::{Deserialize, Serialize};

pub(super) const GUESSES: usize = 13;
pub(super) type Guesses = [f64; GUESSES];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Blend {
    /// The normal equations. The matrix is symmetric, so only its lower half is filled.
    products: [Guesses; GUESSES],
    outcomes: Guesses,
    weights: Guesses,
}

impl Blend {
    pub fn of(&self, guesses: &Guesses) -> f64 {
        dot(&self.weights, guesses, GUESSES)
    }

    pub fn learn(&mut self, guesses: &Guesses, outcome: f64, importance: f64) {
        for (row, guess) in guesses.iter().enumerate() {
            self.outcomes[row] += importance * guess * outcome;
            add_scaled(&mut self.products[row], guesses, importance * guess, row + 1);
        }
    }

    /// Keeps the share `keep` of all that was learnt, and solves for the weights. `ridge` pulls
    /// them towards zero.
    pub fn refit(&mut self, keep: f64, ridge: f64) {
        self.products.iter_mut().flatten().chain(&mut self.outcomes).for_each(|sum| *sum *= keep);

        // Cholesky: the matrix is `lower` times its transpose.
        let mut lower = [[0.0; GUESSES]; GUESSES];
        let mut weights = [0.0; GUESSES];
        for row in 0..GUESSES {
            for column in 0..=row {
                let rest = self.products[row][column] - dot(&lower[row], &lower[column], column);
                lower[row][column] =
                    if column < row { rest / lower[column][column] } else { (rest + ridge).sqrt() };
            }
            weights[row] = (self.outcomes[row] - dot(&lower[row], &weights, row)) / lower[row][row];
        }
        for row in (0..GUESSES).rev() {
            let weight = weights[row] / lower[row][row];
            weights[row] = weight;
            add_scaled(&mut weights, &lower[row], -weight, row);
        }
        if weights.iter().all(|weight| weight.is_finite()) {
            self.weights = weights;
        } else {
            *self = Self::default();
        }
    }
}

// Most of a backtest is spent in these two, and without optimisation `while` is several times
// faster than iterators.

fn dot(a: &Guesses, b: &Guesses, mut length: usize) -> f64 {
    let mut sum = 0.0;
    while length > 0 {
        length -= 1;
        sum += a[length] * b[length];
    }
    sum
}

fn add_scaled(sums: &mut Guesses, values: &Guesses, factor: f64, mut length: usize) {
    while length > 0 {
        length -= 1;
        sums[length] += factor * values[length];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_weights_behind_the_outcomes() {
        let mut blend = Blend::default();
        let mut random = fastrand::Rng::with_seed(1);
        let truth: Guesses = std::array::from_fn(|at| at as f64 - 4.0);
        for _ in 0..100 {
            let guesses = std::array::from_fn(|_| random.f64());
            blend.learn(&guesses, dot(&truth, &guesses, GUESSES), 1.0);
        }
        blend.refit(0.5, 1e-9);
        assert!(
            blend.weights.iter().zip(truth).all(|(found, truth)| (found - truth).abs() < 1e-6),
            "{blend:?}"
        );
    }
}
