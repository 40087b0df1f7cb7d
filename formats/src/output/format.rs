//! The names of the output formats.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputFormat {
    #[default]
    TabSeparated,
    TabSeparatedWithNames,
    TabSeparatedWithNamesAndTypes,
    TabSeparatedRaw,
    Csv,
    CsvWithNames,
    CsvWithNamesAndTypes,
    Json,
    JsonCompact,
    JsonEachRow,
    Parquet,
    Arrow,
    ArrowStream,
    Null,
}

impl OutputFormat {
    pub const ALL: [Self; 14] = [
        Self::TabSeparated,
        Self::TabSeparatedWithNames,
        Self::TabSeparatedWithNamesAndTypes,
        Self::TabSeparatedRaw,
        Self::Csv,
        Self::CsvWithNames,
        Self::CsvWithNamesAndTypes,
        Self::Json,
        Self::JsonCompact,
        Self::JsonEachRow,
        Self::Parquet,
        Self::Arrow,
        Self::ArrowStream,
        Self::Null,
    ];

    /// Takes a name or an alias, in any case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.names().iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::TabSeparated
            | Self::TabSeparatedWithNames
            | Self::TabSeparatedWithNamesAndTypes
            | Self::TabSeparatedRaw => "text/tab-separated-values; charset=UTF-8",
            Self::Csv => "text/csv; charset=UTF-8; header=absent",
            Self::CsvWithNames | Self::CsvWithNamesAndTypes => "text/csv; charset=UTF-8; header=present",
            Self::Json | Self::JsonCompact => "application/json; charset=UTF-8",
            Self::JsonEachRow => "application/x-ndjson; charset=UTF-8",
            Self::Parquet => "application/vnd.apache.parquet",
            Self::Arrow => "application/vnd.apache.arrow.file",
            Self::ArrowStream => "application/vnd.apache.arrow.stream",
            Self::Null => "text/plain; charset=UTF-8",
        }
    }

    fn names(self) -> &'static [&'static str] {
        match self {
            Self::TabSeparated => &["TabSeparated", "TSV"],
            Self::TabSeparatedWithNames => &["TabSeparatedWithNames", "TSVWithNames"],
            Self::TabSeparatedWithNamesAndTypes => &["TabSeparatedWithNamesAndTypes", "TSVWithNamesAndTypes"],
            Self::TabSeparatedRaw => &["TabSeparatedRaw", "TSVRaw", "Raw"],
            Self::Csv => &["CSV"],
            Self::CsvWithNames => &["CSVWithNames"],
            Self::CsvWithNamesAndTypes => &["CSVWithNamesAndTypes"],
            Self::Json => &["JSON"],
            Self::JsonCompact => &["JSONCompact"],
            Self::JsonEachRow => &["JSONEachRow", "JSONLines", "NDJSON", "JSONL"],
            Self::Parquet => &["Parquet"],
            Self::Arrow => &["Arrow"],
            Self::ArrowStream => &["ArrowStream"],
            Self::Null => &["Null"],
        }
    }
}
