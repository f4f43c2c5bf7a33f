//! The sums that the chosen methods need, gathered in the same pass as the tallies.

use std::any::{Any, TypeId};

use super::{Design, Settings};
use crate::counts::{Block, Census, Factor, Rider, Source, Strata, Survey};
use crate::{Error, Result};

/// Genes times [`Gather::divisions`]. Each such slot costs a thread up to 32 bytes for each method.
const MAX_SLOTS: usize = 50_000_000;

/// The pass over the counts that the sums ride on.
pub struct Pass<'a> {
    pub source: &'a dyn Source,
    pub strata: Strata,
    pub labels: Option<&'a Factor>,
    pub settings: &'a Settings,
}

impl Pass<'_> {
    pub fn genes(&self) -> usize {
        self.source.genes().len()
    }
}

/// Sums to which those of another thread can be added.
pub trait Merge: Any + Send {
    fn merge(&mut self, other: Self);
}

impl Merge for () {
    fn merge(&mut self, (): ()) {}
}

/// Finished sums, and how to come by them. Methods that name the same type share them.
pub trait Gather: Any + Send + Sync + Sized {
    /// What one thread fills.
    type Part: Merge;

    /// Whether [`Gather::add`] reads the depths.
    const NEEDS_DEPTHS: bool;

    /// For how many sets of cells each gene has sums. This is also the place to refuse a design.
    fn divisions(pass: &Pass) -> Result<usize> {
        Ok(pass.strata.names.len())
    }

    fn start(pass: &Pass) -> Self::Part;

    fn add(part: &mut Self::Part, block: &Block, pass: &Pass, depths: &[u64]);

    fn finish(sum: Self::Part, pass: &Pass, survey: &Survey) -> Result<Self>;
}

type AnyPart = Box<dyn Any + Send>;
type AnySums = Box<dyn Any + Send + Sync>;

/// A [`Gather`] without its type, so that any number can share a pass.
#[derive(Clone, Copy)]
pub struct Need {
    id: fn() -> TypeId,
    needs_depths: bool,
    divisions: fn(&Pass) -> Result<usize>,
    start: fn(&Pass) -> AnyPart,
    add: fn(&mut AnyPart, &Block, &Pass, &[u64]),
    finish: fn(Vec<AnyPart>, &Pass, &Survey) -> Result<AnySums>,
}

impl Need {
    pub const fn of<G: Gather>() -> Option<Self> {
        const OWN_PART: &str = "a need is given only the parts that it started";
        Some(Self {
            id: TypeId::of::<G>,
            needs_depths: G::NEEDS_DEPTHS,
            divisions: G::divisions,
            start: |pass| Box::new(G::start(pass)),
            add: |part, block, pass, depths| G::add(part.downcast_mut().expect(OWN_PART), block, pass, depths),
            finish: |parts, pass, survey| {
                let mut parts = parts.into_iter().map(|part| *part.downcast::<G::Part>().expect(OWN_PART));
                let mut sum = parts.next().unwrap_or_else(|| G::start(pass));
                parts.for_each(|part| sum.merge(part));
                Ok(Box::new(G::finish(sum, pass, survey)?))
            },
        })
    }
}

#[derive(Default)]
pub struct Gathered(Vec<AnySums>);

impl Gathered {
    /// Takes the census, and with it the sums for the methods of `settings`.
    pub fn take(source: &dyn Source, design: &Design, settings: &Settings) -> Result<(Census, Self)> {
        let strata = Strata::new(source.barcodes().len(), design.group.as_ref(), design.batch.as_ref());
        let pass = Pass { source, strata, labels: design.label.as_ref(), settings };
        let needs = Needs::of_methods(&pass, design.batch.is_some())?;
        let (survey, by_thread) = Survey::take(source, &pass.strata, settings.min_umis, &needs)?;
        let mut by_thread: Vec<_> = by_thread.into_iter().map(Vec::into_iter).collect();
        let finish =
            |need: &Need| (need.finish)(by_thread.iter_mut().filter_map(Iterator::next).collect(), &pass, &survey);
        let sums = needs.all.iter().map(finish).collect::<Result<_>>()?;
        Ok((survey.census, Self(sums)))
    }

    pub fn get<G: Gather>(&self) -> Option<&G> {
        self.0.iter().find_map(|sums| sums.downcast_ref())
    }
}

struct Needs<'a> {
    all: Vec<Need>,
    pass: &'a Pass<'a>,
}

impl<'a> Needs<'a> {
    fn of_methods(pass: &'a Pass<'a>, is_batched: bool) -> Result<Self> {
        let mut all: Vec<Need> = Vec::new();
        for method in &pass.settings.methods {
            let name = method.name;
            if is_batched && !method.has_batch_rule {
                return Err(Error::Mismatch(format!(
                    "{name} has no rule for batches. Drop --batch-by, or use --group-by to select in each batch alone"
                )));
            }
            let Some(need) = method.needs.filter(|need| all.iter().all(|known| (known.id)() != (need.id)())) else {
                continue;
            };
            let (genes, divisions) = (pass.genes(), (need.divisions)(pass)?);
            if genes.saturating_mul(divisions) > MAX_SLOTS {
                return Err(Error::Unsuitable(format!(
                    "{divisions} batches, groups or labels of {genes} genes pass the limit of {MAX_SLOTS} sums for {name}. \
                     Divide the cells by a column with fewer values"
                )));
            }
            all.push(need);
        }
        Ok(Self { all, pass })
    }
}

impl Rider for Needs<'_> {
    type Sums = Vec<AnyPart>;

    fn needs_depths(&self) -> bool {
        self.all.iter().any(|need| need.needs_depths)
    }

    fn start(&self) -> Self::Sums {
        self.all.iter().map(|need| (need.start)(self.pass)).collect()
    }

    fn add(&self, parts: &mut Self::Sums, block: &Block, depths: &[u64]) {
        self.all.iter().zip(parts).for_each(|(need, part)| (need.add)(part, block, self.pass, depths));
    }
}
