//! The types of the structs that a template can meet, such as `.Chart` and a certificate.

#[derive(Clone, Copy, PartialEq)]
pub enum RecordType {
    Chart,
    Metadata,
    Maintainer,
    Dependency,
    Capabilities,
    KubeVersion,
    HelmVersion,
    Certificate,
}

impl RecordType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chart => "struct { chart.Metadata; IsRoot bool }",
            Self::Metadata => "chart.Metadata",
            Self::Maintainer => "*chart.Maintainer",
            Self::Dependency => "*chart.Dependency",
            Self::Capabilities => "*chartutil.Capabilities",
            Self::KubeVersion => "chartutil.KubeVersion",
            Self::HelmVersion => "version.BuildInfo",
            Self::Certificate => "sprig.certificate",
        }
    }

    pub fn is_pointer(self) -> bool {
        self.name().starts_with('*')
    }
}
