//! The playbooks in `deploy/executors`, as far as they can run without a machine to change.

use std::process::{Command, Output, Stdio};

use anyhow::{Result, ensure};

use crate::harness::{Run, step};
use crate::workspace;

/// Each playbook, with a target that it takes and one that it refuses.
const PLAYBOOKS: [(&str, &str, &str); 2] = [
    ("kubeadm-upgrade.yaml", "v1.34.3", "v1.34.3+k3s1"),
    ("runtime-swap.yaml", "containerd://1.7", "cri-o"),
];

pub(super) fn run() -> Result<()> {
    for (playbook, good, bad) in PLAYBOOKS {
        ansible(playbook).arg("--syntax-check").text()?;
        let check_input =
            |target| ansible(playbook).arg("--tags=input").env("TARGET", target).capture();
        for (target, is_taken) in [(good, true), (bad, false)] {
            let Output { status, stdout, .. } = check_input(target)?;
            let log = String::from_utf8_lossy(&stdout);
            let verdict = if is_taken { "ok=1" } else { "TARGET must be" };
            ensure!(
                status.success() == is_taken && log.contains(verdict),
                "{playbook} with {target}: {log}"
            );
        }
        step(format!("{playbook} is well formed, takes {good} and refuses {bad}"));
    }
    for sample in ["leadsman.yaml", "os-patches.yaml", "reboots.yaml"] {
        let sample = workspace::root().join("deploy/executors").join(sample);
        Command::new(workspace::leadsman(false)?).arg("check-config").arg(sample).run()?;
    }
    Ok(())
}

fn ansible(playbook: &str) -> Command {
    let mut command = Command::new("ansible-playbook");
    command.args(["--inventory=node,", "--connection=local", "--check", playbook]);
    command
        .current_dir(workspace::root().join("deploy/executors"))
        .env("LC_ALL", "C.UTF-8")
        .stdin(Stdio::null());
    command
}
