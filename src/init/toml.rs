//! Spells text for a config file, so that it stays text whatever it holds.

use std::path::Path;

use anyhow::{Context, Result};

/// A value in which `${NAME}` is not a variable.
pub fn string(text: &str) -> String {
    string_with_variables(&text.replace("${", "$${"))
}

/// JSON's escapes are also TOML's, but TOML needs one more.
pub fn string_with_variables(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

/// On several lines, unless it needs escapes.
pub fn lines(lines: &[String]) -> String {
    let needs_escapes =
        |line: &String| line.contains(|letter: char| letter.is_control() || matches!(letter, '"' | '\\' | '$'));
    if lines.iter().any(needs_escapes) {
        string(&lines.join(" "))
    } else {
        format!("\"\"\"\n{}\"\"\"", lines.join("\n"))
    }
}

pub fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_bare { name.to_owned() } else { string_with_variables(name) }
}

/// One line, for a comment or a terminal.
pub fn one_line(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

/// The value that leads to `file` from the config at `config`, whose paths are relative to its own folder.
pub fn path_from(config: &Path, file: &Path) -> Result<String> {
    std::fs::File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let (config, file) = (std::path::absolute(config)?, std::path::absolute(file)?);
    let path = config.parent().and_then(|folder| file.strip_prefix(folder).ok()).unwrap_or(&file);
    path.to_str().map(string).with_context(|| format!("the path {} is not UTF-8", path.display()))
}
