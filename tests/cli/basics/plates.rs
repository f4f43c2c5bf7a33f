//! Two groups of cells, `A` and `B`, drawn from the model with known changes.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use rand_distr::{Gamma, Poisson, StandardNormal};

use crate::support::{Counts, Sandbox};

/// The molecules of the spike-ins `ERCC-00001` to `ERCC-00004`.
pub const MOLECULES: [f64; 4] = [3_000.0, 750.0, 187.5, 46.875];

/// The options that read what [`Plates::write`] wrote, without the spike-ins.
pub const INPUT: &str = "plates --cell-metadata cells.tsv --group-by group --batch-by batch";

pub fn gamma(random: &mut Random, shape: f64, rate: f64) -> f64 {
    random.sample(Gamma::new(shape, 1.0 / rate).unwrap())
}

pub fn poisson(random: &mut Random, mean: f64) -> u32 {
    random.sample(Poisson::new(mean.max(1e-12)).unwrap()) as u32
}

/// How the genes differ between the groups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Changes {
    None,
    /// A tenth of the genes change 2.8-fold in mean, and another tenth 4-fold in over-dispersion, half of them upwards.
    Sparse,
    /// Even genes change in mean and odd genes in over-dispersion, by Gaussian amounts, so that many lie near any
    /// threshold.
    Graded,
    /// The same amounts, but for only two fifths of the genes, and all upwards in `A`.
    OneWay,
}

#[derive(Clone, Copy, Debug)]
pub struct Experiment {
    pub genes: usize,
    /// Of `A` and of `B`.
    pub cells: [usize; 2],
    /// The molecules of the median gene in a cell, of which 5% are counted.
    pub molecules: f64,
    pub changes: Changes,
}

pub struct Plates {
    pub counts: Counts,
    /// For each gene, `log2(A / B)` of its mean and of its over-dispersion, besides the difference in mRNA content.
    pub changes: Vec<[f64; 2]>,
    /// For each cell.
    pub groups: Vec<&'static str>,
}

impl Plates {
    /// A cell of `A` has this many times the mRNA of one of `B`.
    pub const CONTENT: f64 = 1.6;

    /// Deep cells with graded changes. Even cells are `A`.
    pub fn draw(genes: usize, cells: usize, seed: u64) -> Self {
        let cells = [cells.div_ceil(2), cells / 2];
        Self::of(Experiment { genes, cells, molecules: 5_f64.exp(), changes: Changes::Graded }, seed)
    }

    pub fn of(Experiment { genes, cells: [in_a, in_b], molecules, changes }: Experiment, seed: u64) -> Self {
        let (mut random, cells) = (Random::seed_from_u64(seed), in_a + in_b);
        let mut normal = |sd: f64| sd * random.sample::<f64, _>(StandardNormal);
        let change = |gene: usize| {
            let (kind, mut change) = (gene % 2, [0.0; 2]);
            change[kind] = match changes {
                Changes::Sparse if gene % 10 < 2 => [1.5, 2.0][kind] * if gene % 20 < 10 { 1.0 } else { -1.0 },
                Changes::Graded => normal([0.7, 1.5][kind]),
                Changes::OneWay if gene % 10 < 4 => normal([0.7, 1.5][kind]).abs(),
                _ => 0.0,
            };
            change
        };
        let changes: Vec<[f64; 2]> = (0..genes).map(change).collect();
        let levels: Vec<[f64; 2]> =
            (0..genes).map(|_| [molecules * normal(1.0).exp(), (-1.2 + normal(0.4)).exp()]).collect();
        let group =
            |cell: usize| ["A", "B"][if cell < 2 * in_a.min(in_b) { cell % 2 } else { usize::from(in_b > in_a) }];
        let groups: Vec<&str> = (0..cells).map(group).collect();
        let cell = |&group: &&str| {
            let (side, content) = if group == "A" { (0.5, Self::CONTENT) } else { (-0.5, 1.0) };
            let (nu, phi) = (gamma(&mut random, 10.0, 200.0), gamma(&mut random, 50.0, 50.0));
            let mut row: Vec<u32> = (levels.iter().zip(&changes))
                .map(|(level, change)| {
                    let [mu, delta] = [0, 1].map(|k| level[k] * (side * change[k]).exp2());
                    let rho = gamma(&mut random, 1.0 / delta, 1.0 / delta);
                    poisson(&mut random, content * phi * nu * mu * rho)
                })
                .collect();
            row.extend(MOLECULES.map(|molecules| poisson(&mut random, nu * molecules)));
            row
        };
        let ids: Vec<String> =
            (0..genes).map(|gene| format!("g{gene}")).chain((1..=4).map(|k| format!("ERCC-0000{k}"))).collect();
        let barcodes = (0..cells).map(|cell| format!("cell{cell}")).collect();
        let counts = Counts { names: ids.clone(), ids, barcodes, values: groups.iter().map(cell).collect() };
        Plates { counts, changes, groups }
    }

    /// Writes `plates/`, `cells.tsv` and `spikes.tsv` to a new sandbox.
    pub fn write(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write_10x("plates", &self.counts);
        let cells =
            self.groups.iter().enumerate().map(|(cell, group)| format!("cell{cell}\t{group}\tb{}\n", cell / 4 % 2));
        sandbox.write("cells.tsv", "barcode\tgroup\tbatch\n".to_owned() + &cells.collect::<String>());
        let spikes = (1..).zip(MOLECULES).map(|(k, molecules)| format!("ERCC-0000{k}\t{molecules}\n"));
        sandbox.write("spikes.tsv", "id\tmolecules\n".to_owned() + &spikes.collect::<String>());
        sandbox
    }
}
