//! Random numbers and the self-tuning random walk that moves one number at a time.

use rand::{Rng, RngExt};
use rand_distr::Exp1;

/// A generator whose stream is the same on every platform.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// Fills `out` with uniform numbers strictly between 0 and 1.
pub fn fill_uniform(random: &mut Random, out: &mut [f64]) {
    let unit = |bits: u32| (f64::from(bits) + 0.5) / (1_u64 << 32) as f64;
    for pair in out.chunks_mut(2) {
        let bits = random.next_u64();
        pair[0] = unit(bits as u32);
        pair[pair.len() - 1] = unit((bits >> 32) as u32);
    }
}

/// The Metropolis-Hastings decision. A ratio that is not a number is refused.
#[inline(always)]
pub fn accepts(random: &mut Random, log_ratio: f64) -> bool {
    log_ratio > -random.sample::<f64, _>(Exp1)
}

/// A step of either sign and of 0.5 to 1.5 times `size`. Leaving out tiny steps, which cost as much as useful ones,
/// mixes faster than a Gaussian step (Yang and Rodriguez 2013).
#[inline(always)]
pub fn step(random: &mut Random, size: f64) -> f64 {
    let uniform = 2.0 * random.random::<f64>() - 1.0;
    size * (uniform + 0.5_f64.copysign(uniform))
}

/// A step size and the record from which warm-up tunes it.
#[derive(Clone)]
pub struct Walk {
    pub size: f64,
    tried: f64,
    accepted: f64,
}

impl Walk {
    const TARGET_ACCEPTANCE: f64 = 0.35;

    /// A walk for a parameter of about this conditional standard deviation.
    pub fn new(sd: f64) -> Self {
        Walk { size: (2.0 * sd).min(1.0), tried: 0.0, accepted: 0.0 }
    }

    #[inline(always)]
    pub fn propose(&self, random: &mut Random) -> f64 {
        step(random, self.size)
    }

    pub fn longest_step(&self) -> f64 {
        1.5 * self.size
    }

    #[inline(always)]
    pub fn accepts(&mut self, random: &mut Random, log_ratio: f64) -> bool {
        let accepted = accepts(random, log_ratio);
        self.tried += 1.0;
        self.accepted += f64::from(u8::from(accepted));
        accepted
    }

    /// Moves the step size towards the target acceptance rate, but not past `largest`.
    pub fn tune(&mut self, largest: f64) {
        if self.tried > 0.0 {
            let excess = self.accepted / self.tried - Self::TARGET_ACCEPTANCE;
            *self = Walk { size: (self.size * (1.5 * excess).exp()).min(largest), tried: 0.0, accepted: 0.0 };
        }
    }
}
