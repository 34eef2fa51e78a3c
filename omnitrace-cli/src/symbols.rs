//! The flag that says where else binaries and debug files are.

use std::path::PathBuf;

use anyhow::{Context, Result};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flag {
    /// Also look in this folder for the program's binaries and debug files, by their build ids
    #[arg(long, value_name = "FOLDER")]
    symbols: Vec<PathBuf>,
}

impl Flag {
    pub fn apply(&self) -> Result<()> {
        for folder in &self.symbols {
            folder.read_dir().with_context(|| format!("cannot read the folder {}", folder.display()))?;
        }
        omnitrace_report::search_for_binaries_in(self.symbols.clone());
        Ok(())
    }
}
