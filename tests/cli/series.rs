//! A GEO series: a folder of samples, and one table of metadata for them all.

use crate::support::{Counts, Sandbox, gzip};

const SAMPLES: [&str; 3] = ["ctrl_1", "ctrl_2", "stim"];
const CELLS: usize = 60;

/// With `step` under 60, neighbouring samples share barcodes; with 0, all of them, as plates do.
fn series(step: usize) -> (Sandbox, Vec<Counts>) {
    let (sandbox, barcodes) = (Sandbox::new(), Counts::random(2, 3 * CELLS, 0).barcodes);
    let sample = |at: usize| Counts {
        barcodes: barcodes[at * step..][..CELLS].to_vec(),
        ..Counts::random(30, CELLS, at as u64)
    };
    let samples: Vec<Counts> = (0..3).map(sample).collect();
    for (at, counts) in samples.iter().enumerate() {
        let texts = [
            ("matrix.mtx", counts.mtx()),
            ("features.tsv", counts.features()),
            ("barcodes.tsv", counts.barcodes.join("\n")),
        ];
        texts
            .iter()
            .for_each(|(name, text)| sandbox.write(&format!("geo/GSM{at}_{}_{name}.gz", SAMPLES[at]), gzip(text)));
    }
    (sandbox, samples)
}

/// Each sample has its T cells at other positions, and every tenth cell failed the authors' checks.
fn kind(sample: usize, cell: usize) -> Option<&'static str> {
    (cell % 10 != 9).then_some(if cell % 3 == sample { "T" } else { "B" })
}

/// Spells the barcode of a sample.
type Key = fn(usize, &str) -> String;

fn write_metadata(sandbox: &Sandbox, samples: &[Counts], header: &str, key: Key) {
    let cells = (0..3).flat_map(|sample| (0..CELLS).map(move |cell| (sample, cell)));
    let row = |(sample, cell): (usize, usize)| {
        Some(format!("{},{}\n", key(sample, &samples[sample].barcodes[cell]), kind(sample, cell)?))
    };
    sandbox.write("cells.csv.gz", gzip(format!("{header},kind\n{}", cells.filter_map(row).collect::<String>())));
}

/// The table of the T cells of these samples, chosen without ddg.
fn t_cells(sandbox: &Sandbox, samples: &[Counts], wanted: &[usize]) -> String {
    for &at in wanted {
        sandbox.write_10x(&format!("t{at}"), &samples[at].cells(|cell| kind(at, cell) == Some("T")));
    }
    sandbox.ok(&format!("select {}", wanted.iter().map(|at| format!("t{at} ")).collect::<String>())).0
}

const T_CELLS: &str = "--cell-metadata cells.csv.gz --cells cells.csv.gz --where kind=T";

#[test]
fn a_folder_is_pooled_on_request() {
    let (sandbox, samples) = series(58);
    let whole = Counts {
        barcodes: (0..3 * CELLS).map(|cell| format!("c{cell}")).collect(),
        values: samples.iter().flat_map(|sample| sample.values.clone()).collect(),
        ..samples[0].clone()
    };
    sandbox.write_10x("whole", &whole);
    let expected = sandbox.ok("select whole").0;
    sandbox.refuses("select geo", &["3 data sets", "--pool"]);
    let mut files: Vec<String> = sandbox
        .path("geo")
        .read_dir()
        .unwrap()
        .map(|file| format!("geo/{}", file.unwrap().file_name().display()))
        .collect();
    files.sort();
    sandbox.ok("subset geo --pool -o all.h5ad");
    for inputs in ["geo --pool", &files.join(" "), "all.h5ad"] {
        assert_eq!(sandbox.ok(&format!("select {inputs}")).0, expected, "{inputs}");
    }
    sandbox.ok("batch geo --pool -o out");
    assert_eq!(sandbox.read("out/geo/ranked.tsv"), expected);
    sandbox.ok("subset geo --pool -o geo/all");
    sandbox.refuses("select geo --pool", &["geo/all/matrix.mtx.gz: it is a pool with cells of geo/GSM0_ctrl_1"]);
    sandbox.ok("subset whole -o geo/all.h5ad");
    sandbox.refuses("select geo --pool", &["all.h5ad", "may hold the same cells", "geo/*.mtx*"]);
}

#[test]
fn inspect_describes_each_sample() {
    let (sandbox, _) = series(58);
    let said = sandbox.ok("inspect geo").0;
    assert_eq!(said.matches("would rank 30 genes in 60 cells").count(), 3, "{said}");
    assert!(said.contains("would pool 30 genes in 180 cells, from the inputs GSM0_ctrl_1, GSM1_ctrl_2, GSM2_stim"));
    sandbox.write("geo/GSM1_ctrl_2_matrix.mtx.gz", "");
    let run = sandbox.run("inspect geo");
    assert_eq!((run.status.code(), String::from_utf8_lossy(&run.stdout).matches("would rank").count()), (Some(1), 2));
    assert!(String::from_utf8_lossy(&run.stderr).contains("GSM1_ctrl_2_matrix.mtx.gz: the file is empty"));
}

#[test]
fn metadata_is_joined_however_its_authors_marked_the_samples() {
    let (sandbox, samples) = series(58);
    let (pooled, second) = (t_cells(&sandbox, &samples, &[0, 1, 2]), t_cells(&sandbox, &samples, &[1]));
    let forms: [(&str, Key); 5] = [
        ("", |sample, barcode| format!("{}_{barcode}", SAMPLES[sample])),
        ("", |sample, barcode| format!("{barcode}_{}", 3 - sample)),
        ("cell", |sample, barcode| barcode.replace("-1", &format!("-{}", sample + 1))),
        ("", |sample, barcode| format!("donor{sample}:{}x", barcode.replace("-1", ""))),
        ("orig.ident,barcode", |sample, barcode| format!("S{sample},{barcode}")),
    ];
    for (number, (header, key)) in forms.into_iter().enumerate() {
        write_metadata(&sandbox, &samples, header, key);
        assert_eq!(sandbox.ok(&format!("select geo --pool {T_CELLS}")).0, pooled, "form {number}");
        let (table, said) = sandbox.ok(&format!("select geo/GSM1_ctrl_2_matrix.mtx.gz {T_CELLS}"));
        assert_eq!(table, second, "form {number}");
        assert!(said.contains("is GSM1_ctrl_2. No input fits the 108 rows"), "{said}");
    }
    sandbox.refuses("select geo --pool --cell-metadata cells.csv.gz", &["no row for 18 of 180 cells", "--cells"]);
}

#[test]
fn samples_with_the_same_barcodes_are_told_apart_only_by_name() {
    let (sandbox, samples) = series(0);
    let pooled = t_cells(&sandbox, &samples, &[0, 1, 2]);
    write_metadata(&sandbox, &samples, "", |sample, barcode| format!("{barcode}-{}", SAMPLES[sample].to_uppercase()));
    assert_eq!(sandbox.ok(&format!("select geo --pool {T_CELLS}")).0, pooled);
    write_metadata(&sandbox, &samples, "sample,barcode", |sample, barcode| format!("GSM{sample},{barcode}"));
    assert_eq!(sandbox.ok(&format!("select geo --pool {T_CELLS}")).0, pooled);
    write_metadata(&sandbox, &samples, "", |sample, barcode| format!("{barcode}_{}", 3 - sample));
    for input in ["geo --pool", "geo/GSM1_ctrl_2_matrix.mtx.gz"] {
        sandbox.refuses(&format!("select {input} {T_CELLS}"), &["\"AAAAAAAAAAAA-1_3\"", "Make them match"]);
    }
}

#[test]
fn a_few_stray_barcodes_are_not_taken_for_another_sample() {
    let (sandbox, samples) = series(58);
    sandbox.write("cells.txt", samples[0].barcodes.join("\n") + "\nGGGGGGGGGGGG-2\n");
    sandbox.refuses("select geo/GSM0_ctrl_1_matrix.mtx.gz --cells cells.txt", &["lacks 1 of its 61 barcodes"]);
}
