# Moves one drained kubeadm node, on Debian or Ubuntu with packages from pkgs.k8s.io, to the version in $TARGET.
# The control plane must be there already. Every task can be repeated, since a Job has several attempts.
# $KUBEADM_PATCHES names a folder on the node for kubeadm's --patches. Without them, the upgrade undoes what they changed.
# $PACKAGE_MIRROR takes the place of https://pkgs.k8s.io.
- name: Upgrade a kubeadm node
  hosts: all
  become: true
  gather_facts: false
  vars:
    target: "{{ lookup('ansible.builtin.env', 'TARGET') }}"
    version: "{{ target[1:] }}"
    patches: "{{ lookup('ansible.builtin.env', 'KUBEADM_PATCHES') }}"
    mirror: "{{ lookup('ansible.builtin.env', 'PACKAGE_MIRROR') | default('https://pkgs.k8s.io', true) }}"
    repository: "{{ mirror }}/core:/stable:/v{{ version.rsplit('.', 1)[0] }}/deb"
    own_list: /etc/apt/sources.list.d/kubernetes.list
    keyring: /etc/apt/keyrings/kubernetes.asc
    install: apt-get install --yes --allow-change-held-packages -o DPkg::Lock::Timeout=300
  environment: {DEBIAN_FRONTEND: noninteractive}
  tasks:
    - name: Check the target
      tags: [input]
      ansible.builtin.assert:
        that: target is match('v[0-9]+[.][0-9]+[.][0-9]+$')
        fail_msg: TARGET must be a plain version such as v1.34.3. Use target.kubeletVersion.

    # apt refuses a repository that is listed twice with different keys.
    - name: Find the files that list the target's repository already
      ansible.builtin.find:
        paths: [/etc/apt, /etc/apt/sources.list.d]
        patterns: ["*.list", "*.sources"]
        contains: "[^#]*{{ repository | regex_escape }}"
      register: listed

    - name: Leave the repository to the other file
      when: listed.matched > 1 and own_list in listed.files | map(attribute='path')
      ansible.builtin.file: {path: "{{ own_list }}", state: absent}

    - name: Add the repository
      when: listed.matched == 0
      block:
        - name: Make a folder for its key
          ansible.builtin.file: {path: "{{ keyring | dirname }}", state: directory, mode: "0755"}

        - name: Fetch the key
          ansible.builtin.get_url: {url: "{{ repository }}/Release.key", dest: "{{ keyring }}", mode: "0644", force: true}

        - name: List it
          ansible.builtin.copy:
            dest: "{{ own_list }}"
            content: "deb [signed-by={{ keyring }}] {{ repository }}/ /\n"
            mode: "0644"

    - name: Read the repositories
      ansible.builtin.command: apt-get update
      changed_when: false

    - name: Install kubeadm
      ansible.builtin.command: "{{ install }} kubeadm={{ version }}-*"
      changed_when: true

    - name: Upgrade the node's configuration
      ansible.builtin.command:
        argv: "{{ ['kubeadm', 'upgrade', 'node'] + (['--patches', patches] if patches else []) }}"
      changed_when: true

    - name: Install the kubelet and kubectl
      ansible.builtin.command: "{{ install }} kubelet={{ version }}-* kubectl={{ version }}-*"
      changed_when: true

    - name: Keep other upgrades away from all three
      ansible.builtin.command: apt-mark hold kubeadm kubelet kubectl
      changed_when: true

    # Not a handler: an earlier attempt may have installed the package and got no further.
    - name: Restart the kubelet
      ansible.builtin.command: systemctl {{ item }}
      loop: [daemon-reload, restart kubelet]
      changed_when: true
