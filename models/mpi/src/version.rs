//! The version of the model's behaviour.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Which behaviour the models had. Digests and metrics are comparable only within one version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ModelVersion(pub u32);

impl ModelVersion {
    /// This build's. Raise it with any change that gives an existing run another digest.
    pub const CURRENT: Self = Self(4);

    /// The version of a stored file that names none.
    pub const fn first() -> Self {
        Self(1)
    }
}

impl fmt::Display for ModelVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
