//! Predicts the highest load in a window ahead, checks each prediction once it is due, and learns
//! from the miss.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{
    DAY,
    blend::{Blend, Guesses},
};

const BLEND_MEMORY: f64 = 7.0 * DAY;
const REFIT_MINUTES: i64 = 30;
/// How many minutes of evidence it takes to move the blend away from "the load stays as it is".
const PRIOR_MINUTES: f64 = 300.0;
/// The error is averaged over an hour and over a day. The hour has this share, and more once it is
/// far the worse.
const HOUR_SHARE: f64 = 0.3;
const FIRST_ERROR: f64 = 0.05;
const LEAST_ERROR: f64 = 0.003;
/// A miss of more than so many usual errors and this share of the load is a burst, and counts as
/// one of that size.
const OUTLIER: (f64, f64) = (4.0, 0.25);
const MOST_ERRORS_OF_MARGIN: f64 = 8.0;
/// How fast the margin follows its misses, in usual errors a minute.
const MARGIN_GAIN: f64 = 0.01;
/// At most about this many predictions wait to be checked.
const PENDING: i64 = 5;

/// What a predictor is asked, each minute.
pub(super) struct Question {
    /// The first and last minute of the window, counted from now.
    pub window: (i64, i64),
    /// The share of outcomes that may be above the prediction and its margin.
    pub risk: f64,
    /// Each guess less the present load, in units of `scale`.
    pub guesses: Guesses,
    pub scale: f64,
    pub mean_load: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Prediction {
    pub load: f64,
    pub margin: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Predictor {
    blend: Blend,
    pending: VecDeque<Pending>,
    minutes_checked: f64,
    hourly_error: f64,
    daily_error: f64,
    /// The margin in usual errors. It rises when it proves too small and sinks otherwise, until
    /// `risk` is met.
    errors_of_margin: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Pending {
    opens: i64,
    closes: i64,
    guesses: Guesses,
    load_then: f64,
    scale: f64,
    prediction: Prediction,
    outcome: f64,
}

/// What errors are measured against. Quiet hours are relatively noisier, so a part of it is the
/// day's mean.
pub(super) fn yardstick(load: f64, mean_load: f64) -> f64 {
    0.75 * load + 0.25 * mean_load + 1e-3
}

impl Predictor {
    /// Takes in the load of `minute`, which follows the last one, and answers `question`.
    pub fn advance(&mut self, minute: i64, load: f64, question: &Question) -> Prediction {
        let (opens, closes) = question.window;
        let stride = (closes / PENDING).max(2);
        // After `nodeStartDelay` was cut, an old prediction must not hold up the newer ones behind
        // it.
        while self.pending.pop_front_if(|pending| pending.closes > minute + closes).is_some() {}
        for pending in self.pending.iter_mut().filter(|pending| pending.opens <= minute) {
            pending.outcome = pending.outcome.max(load);
        }
        while let Some(due) = self.pending.pop_front_if(|pending| pending.closes <= minute) {
            self.check(&due, stride as f64, question);
        }
        if minute % REFIT_MINUTES == 0 {
            let ridge = PRIOR_MINUTES * self.daily_error.max(LEAST_ERROR).powi(2);
            self.blend.refit(1.0 - REFIT_MINUTES as f64 / BLEND_MEMORY, ridge);
        }

        let Question { guesses, scale, mean_load, .. } = *question;
        let expected = (load + scale * self.blend.of(&guesses)).max(0.0);
        let margin = self.errors_of_margin * self.error() * yardstick(expected, mean_load);
        let prediction = Prediction { load: expected, margin };
        if minute % stride == 0 {
            let opens = minute + opens;
            let closes = minute + closes;
            self.pending.push_back(Pending {
                opens,
                closes,
                guesses,
                load_then: load,
                scale,
                prediction,
                outcome: 0.0,
            });
        }
        prediction
    }

    /// Drops the predictions whose outcome fell in a gap.
    pub fn interrupt(&mut self) {
        self.pending.clear();
    }

    /// The usual size of a recent miss, as a share of the load.
    pub fn error(&self) -> f64 {
        let usual = HOUR_SHARE * self.hourly_error + (1.0 - HOUR_SHARE) * self.daily_error;
        usual.max(2.0 * HOUR_SHARE * self.hourly_error).max(LEAST_ERROR)
    }

    /// `due` stands for `minutes` of predictions.
    fn check(&mut self, due: &Pending, minutes: f64, question: &Question) {
        let Prediction { load, margin } = due.prediction;
        let miss = (due.outcome - load).abs() / yardstick(load, question.mean_load);
        let tamed = miss.min(OUTLIER.0 * self.error() + OUTLIER.1);
        let importance = if tamed < miss { tamed / miss } else { 1.0 };
        self.blend.learn(
            &due.guesses,
            (due.outcome - due.load_then) / due.scale,
            minutes * importance,
        );

        self.minutes_checked += minutes;
        let memory = |longest: f64| (self.minutes_checked.min(longest) / minutes).max(1.0);
        self.hourly_error += (tamed - self.hourly_error) / memory(60.0);
        self.daily_error += (tamed - self.daily_error) / memory(DAY);

        let surprise = f64::from(due.outcome > load + margin) - question.risk;
        self.errors_of_margin = (self.errors_of_margin + MARGIN_GAIN * minutes * surprise)
            .clamp(1.0, MOST_ERRORS_OF_MARGIN);
    }
}

impl Default for Predictor {
    fn default() -> Self {
        Self {
            blend: Blend::default(),
            pending: VecDeque::new(),
            minutes_checked: 0.0,
            hourly_error: FIRST_ERROR,
            daily_error: FIRST_ERROR,
            errors_of_margin: 2.0,
        }
    }
}
