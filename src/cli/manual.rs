//! `ddg completions` and `ddg man`, both made from the definition of the command line.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::CommandFactory;
use scddg::output::Staging;

use super::Cli;

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ddg completions bash > ~/.local/share/bash-completion/completions/ddg")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "ddg", &mut script);
        std::io::stdout().write_all(&script).context("cannot write to stdout")
    }
}

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ddg man -o ~/.local/share/man/man1")]
pub struct Man {
    /// Folder for ddg.1, ddg-select.1 and the others [default: ddg.1 to stdout]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> Result<()> {
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        let Some(folder) = self.output else {
            return clap_mangen::Man::new(command).render(&mut std::io::stdout()).context("cannot write to stdout");
        };
        let staging = Staging::new(&folder, &[])?;
        for page in std::iter::once(&command).chain(command.get_subcommands()).cloned().map(clap_mangen::Man::new) {
            staging.write(page.get_filename(), |out| page.render(out))?;
        }
        Ok(staging.commit()?)
    }
}
