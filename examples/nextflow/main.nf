// nextflow run examples/nextflow --input samples.csv --outdir results
// The sheet has the columns sample and path.

include { DDG_SELECT } from './modules/ddg/select'

workflow {
    def samples = channel
        .fromPath(params.input, checkIfExists: true)
        .splitCsv(header: true)
        .map { row ->
            // The name goes into a shell command and a path.
            if (!(row.sample ==~ /\w[\w.+-]{0,59}/)) {
                error("Sample names may hold letters, digits and _ . + - only: ${row.sample}")
            }
            [[id: row.sample], file(row.path, checkIfExists: true)]
        }

    DDG_SELECT(samples)
}
