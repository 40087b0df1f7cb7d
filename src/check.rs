//! `rollhouse check`. It changes nothing, and may run beside a server.

use anyhow::Result;
use rollhouse_storage::Store;

use crate::Files;

pub async fn run(mut files: Files) -> Result<()> {
    let path = files.config.get_or_insert_with(|| "rollhouse.toml".into()).clone();
    let config = files.load()?;
    let data_dir = files.data_dir(&config);
    let change = config.plan(&Store::read_schema(&data_dir).await?)?;
    let (path, data_dir) = (path.display(), data_dir.display());
    if change.steps.is_empty() {
        println!("{path} is valid, and changes no table or view in {data_dir}.");
    } else {
        println!("{path} is valid. Applied to {data_dir}, it would:");
        change.steps.iter().for_each(|step| println!("  {step}"));
    }
    for source in config.sources.iter().chain(&change.schema.kafka_sources()) {
        println!(
            "Source {} reads {} into {} as group {}.",
            source.name,
            source.topics.join(", "),
            source.table,
            source.group
        );
    }
    Ok(())
}
