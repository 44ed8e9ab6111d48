//! The binary as people run it. Nothing here needs a server other than the binary itself.

mod backtest;
mod check_config;
mod running;
mod usage;

use std::{
    io::{Seek, Write},
    process::Command,
};

/// How a command ended.
struct Ended {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

/// The binary, with no way to any cluster of this machine's user.
fn leadsman(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_leadsman"));
    command.args(words.split_whitespace()).env_clear().env("KUBECONFIG", "/no/kubeconfig");
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

fn run(words: &str, input: impl AsRef<[u8]>) -> Ended {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_ref()).and_then(|()| file.rewind()).unwrap();
    let output = leadsman(words).stdin(file).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { code: output.status.code(), stdout, stderr }
}

impl Ended {
    #[track_caller]
    fn is_refusal(&self, cause: &str) {
        assert_eq!((self.code, self.stdout.as_str()), (Some(2), ""), "{}", self.stderr);
        assert!(self.stderr.contains(cause), "no {cause:?} in: {}", self.stderr);
    }
}
