//! `--include` and `--exclude` choose what is tested and reported, never what the cells are normalised by.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::plates::{Changes, Experiment, INPUT, Plates, gamma, poisson};
use super::table::Tsv;

#[test]
fn a_list_of_markers_keeps_its_true_changes() {
    let mut plates =
        Plates::of(Experiment { genes: 200, cells: [100, 100], molecules: 150.0, changes: Changes::None }, 21);
    // All twelve are higher in A. Normalised by each other, the weaker ones would seem higher in B.
    let folds: [u32; 12] = [3, 3, 3, 3, 8, 8, 8, 8, 16, 16, 16, 16];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(21);
    for (row, &group) in plates.counts.values.iter_mut().zip(&plates.groups) {
        let level = f64::from(row[..200].iter().sum::<u32>()) / 500.0;
        for (count, fold) in row.iter_mut().skip(50).zip(folds) {
            let mean = level * gamma(&mut random, 4.0, 4.0) * if group == "A" { f64::from(fold) } else { 1.0 };
            *count = poisson(&mut random, mean);
        }
    }
    let sandbox = plates.write();
    let markers: Vec<String> = (50..62).map(|gene| format!("g{gene}")).collect();
    sandbox.write("markers.txt", markers.join("\n"));
    sandbox.write("others.txt", (0..50).chain(62..200).map(|gene| format!("g{gene}\n")).collect::<String>());
    let table = |name: &str| Tsv::read(sandbox.path(name));

    sandbox.ok(&format!("basics {INPUT} --ess 600 --include markers.txt --denoise counts --save-draws -o some"));
    let comparison = table("some/comparison.tsv");
    assert_eq!(comparison.text("gene_id"), markers);
    assert_eq!(comparison.text("mean_call"), ["A+"; 12]);
    for (found, fold) in comparison.numbers("mean_log2fc").into_iter().zip(folds) {
        assert!((found - f64::from(fold).log2()).abs() < 0.5, "{found} for {fold}-fold");
    }
    let summary = sandbox.json("some/summary.json");
    assert_eq!([&summary["n_genes"], &summary["n_genes_tested"]], [200, 12]);
    assert_eq!(summary["comparisons"][0]["mean"]["calls"], serde_json::json!({ "A+": 12 }));

    // Every estimate and probability is that of a run on all genes.
    sandbox.ok(&format!("basics {INPUT} --ess 600 --denoise counts -o all"));
    for name in ["comparison.tsv", "gene_parameters.tsv", "variability.tsv", "variance_by_batch.tsv"] {
        let (some, mut all) = (table(&format!("some/{name}")), table(&format!("all/{name}")));
        all.rows.retain(|row| row.iter().any(|field| markers.contains(field)));
        for column in some.header.iter().filter(|column| !column.ends_with("_call")) {
            assert_eq!(some.text(column), all.text(column), "{column} of {name}");
        }
    }
    let [some, all] = ["some", "all"].map(|run| table(&format!("{run}/A/denoised_counts.tsv.gz")));
    assert_eq!(some.header[1..], markers);
    assert_eq!(some.text("g55"), all.text("g55"));
    for list in ["A/highly_variable.txt", "B/highly_variable.txt", "A/lowly_variable.txt"] {
        assert!(sandbox.read(&format!("some/{list}")).lines().all(|gene| markers.iter().any(|marker| marker == gene)));
    }

    // The draws hold all genes, and can be asked about any.
    for (options, run) in [("--exclude others.txt", "some"), ("--include markers.txt", "some"), ("", "all")] {
        sandbox.ok(&format!("basics --from-draws some/draws.bin {options} -o again"));
        assert_eq!(sandbox.read("again/comparison.tsv"), sandbox.read(&format!("{run}/comparison.tsv")), "{options}");
    }
    sandbox.refuses("basics --from-draws some/draws.bin --include ERCC-00001 -o again", &["that were fitted"]);
    sandbox
        .refuses("basics --from-draws some/draws.bin --exclude again/A/lowly_variable.txt -o again", &["is an input"]);
}

#[test]
fn a_filter_is_blamed_only_if_lowering_it_helps() {
    let mut plates = Plates::draw(30, 40, 22);
    for (cell, row) in plates.counts.values.iter_mut().enumerate() {
        // Gene 0 is seen in one cell, and gene 1 once in each of two cells of A.
        (row[0], row[1]) = (u32::from(cell == 0), u32::from(cell == 0 || cell == 2));
    }
    let sandbox = plates.write();
    for (options, advice) in [
        ("--include g0", "choose other genes"),
        ("--include g1", "Lower --min-gene-umis"),
        ("--include g1 --min-gene-umis 0 --min-gene-share 0.5", "Lower --min-gene-share"),
        ("--include g1 --min-gene-share 0.5", "Lower --min-gene-umis and --min-gene-share"),
    ] {
        sandbox.refuses(&format!("basics {INPUT} {options} -o out"), &[advice]);
    }
    plates.counts.values.iter_mut().skip(1).step_by(2).for_each(|row| row[..25].fill(0));
    let loosest = format!("basics {INPUT} --min-gene-umis 0 --min-gene-share 0 -o out");
    plates.write().refuses(&loosest, &["\"B\" has counts for 5 genes", "a matrix with more genes"]);
}
