//! How often and how highly each gene is selected over several samples or groups.

use foldhash::HashMap;

/// A sample, and a group within it. Sets are in the order of their keys.
pub type SetKey = (u32, u32);

/// A tested gene's place in one set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub set: SetKey,
    /// From 1.
    pub rank: u32,
    pub is_selected: bool,
}

#[derive(Clone, Debug)]
pub struct ConsensusGene {
    pub id: String,
    pub name: String,
    /// The set that `name` was taken from: the first, whatever the order in which sets were added.
    named_by: SetKey,
    /// Which of the genes with this id it is.
    repeat: usize,
    /// For the sets that tested it, in their order.
    pub standings: Vec<Standing>,
    pub times_selected: usize,
    pub median_rank: f64,
}

/// Genes are matched by id. A gene that a set lacks or did not test does not count against it.
#[derive(Default)]
pub struct Consensus {
    genes: Vec<ConsensusGene>,
    by_id: HashMap<String, Vec<usize>>,
}

impl Consensus {
    /// Adds a set's tested genes, best first, as `(id, name, selected)`. Sets may come in any order.
    pub fn add<'a>(&mut self, set: SetKey, ranked: impl Iterator<Item = (&'a str, &'a str, bool)>) {
        for (rank, (id, name, is_selected)) in (1..).zip(ranked) {
            let known = self.by_id.get(id).map_or(&[][..], Vec::as_slice);
            let is_free = |&&gene: &&usize| self.genes[gene].standings.last().is_none_or(|last| last.set != set);
            let position = known.iter().find(is_free).copied().unwrap_or_else(|| {
                let (standings, repeat) = (Vec::new(), self.by_id.get(id).map_or(0, Vec::len));
                self.genes.push(ConsensusGene {
                    id: id.into(),
                    name: name.into(),
                    named_by: set,
                    repeat,
                    standings,
                    times_selected: 0,
                    median_rank: 0.0,
                });
                self.genes.len() - 1
            });
            let gene = &mut self.genes[position];
            if gene.standings.is_empty() {
                self.by_id.entry(id.to_owned()).or_default().push(position);
            } else if set < gene.named_by {
                (gene.name, gene.named_by) = (name.to_owned(), set);
            }
            gene.standings.push(Standing { set, rank, is_selected });
        }
    }

    /// Most often selected first, then by median rank.
    pub fn ranked(mut self) -> Vec<ConsensusGene> {
        for gene in &mut self.genes {
            let standings = &mut gene.standings;
            standings.sort_unstable_by_key(|standing| standing.rank);
            gene.median_rank =
                f64::from(standings[(standings.len() - 1) / 2].rank + standings[standings.len() / 2].rank) / 2.0;
            gene.times_selected = standings.iter().filter(|standing| standing.is_selected).count();
            standings.sort_unstable_by_key(|standing| standing.set);
        }
        self.genes.sort_unstable_by(|a, b| {
            let by_merit = b.times_selected.cmp(&a.times_selected).then(a.median_rank.total_cmp(&b.median_rank));
            by_merit.then_with(|| (&a.id, a.repeat).cmp(&(&b.id, b.repeat)))
        });
        self.genes
    }
}
