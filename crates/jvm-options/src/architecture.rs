//! Flags that exist on one kind of processor only.

use std::str::FromStr;

use crate::InvalidValue;

/// The processor that a node runs on, under Linux.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Architecture {
    /// Also called amd64. Only here were the Javas probed.
    #[default]
    #[strum(to_string = "x86-64")]
    X86_64,
    /// 64-bit ARM, also called arm64.
    #[strum(to_string = "aarch64")]
    Aarch64,
}

/// By the start of the name.
#[rustfmt::skip]
const X86_64_FLAGS: &[&str] = &[
    "AVX3Threshold", "IntelJccErratumMitigation", "RTM", "UseAPX", "UseAVX", "UseAddressNop",
    "UseBMI", "UseCLMUL", "UseCountLeadingZerosInstruction", "UseCountTrailingZerosInstruction",
    "UseFastStosb", "UseIncDec", "UseKNLSetting", "UseRTM", "UseSSE", "UseStoreImmI16",
    "UseUnalignedLoadStores", "UseXMM", "UseXmm",
];

#[rustfmt::skip]
const AARCH64_FLAGS: &[&str] = &[
    "AlwaysMergeDMB", "AvoidUnalignedAccesses", "BlockZeroingLowLimit", "OnSpinWaitInst",
    "OnSpinWaitInstCount", "SoftwarePrefetchHintDistance", "TraceTraps", "UseBlockZeroing",
    "UseBranchProtection", "UseCRC32", "UseCryptoPmullForCRC32", "UseLSE", "UseNeon",
    "UseSIMDForArrayEquals", "UseSIMDForBigIntegerShiftIntrinsics", "UseSIMDForMemoryOps",
    "UseSIMDForSHA3Intrinsic", "UseSVE", "UseSimpleArrayEquals",
];

impl Architecture {
    /// The only one that has `flag`, if it is specific to one.
    pub(crate) fn of_flag(flag: &str) -> Option<Self> {
        if AARCH64_FLAGS.contains(&flag) {
            return Some(Self::Aarch64);
        }
        X86_64_FLAGS.iter().any(|start| flag.starts_with(start)).then_some(Self::X86_64)
    }
}

impl FromStr for Architecture {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        match text.to_ascii_lowercase().as_str() {
            "x86-64" | "x86_64" | "amd64" | "x64" => Ok(Self::X86_64),
            "aarch64" | "arm64" => Ok(Self::Aarch64),
            _ => Err(InvalidValue("x86-64 (amd64) or aarch64 (arm64)")),
        }
    }
}
