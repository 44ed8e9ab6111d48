# Reboots each node that has the label reboot-required, one at a time, as kured does. reboot-labeller.yaml sets the label.
# The state namespace must admit privileged pods.
rollouts:
  - name: reboots
    target: {clearLabel: reboot-required}
    reboot: true
    windows: [{from: "02:00", to: "05:00"}]
    executor:
      image: docker.io/library/busybox:1.37
      onNode: true
      command:
        - sh
        - -ec
        # The reboot kills this attempt. The next one finds another boot ID, and succeeds.
        - |
          read -r boot </host/proc/sys/kernel/random/boot_id
          [ "$boot" = "$NODE_BOOT_ID" ] || exit 0
          chroot /host systemctl reboot
          sleep 600
