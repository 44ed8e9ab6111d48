# Installs Debian's or Ubuntu's updates on every worker, with no SSH. Change the revision for the next round.
# Where that needs a reboot, reboots.yaml follows. The state namespace must admit privileged pods.
rollouts:
  - name: os-patches
    target: {revision: "2026-03"}
    canary: {nodes: 1, soak: 1h}
    executor:
      image: docker.io/library/busybox:1.37
      onNode: true
      env: [{name: DEBIAN_FRONTEND, value: noninteractive}]
      command: [chroot, /host, sh, -ec, apt-get update && apt-get upgrade --yes -o Dpkg::Options::=--force-confold]
