# One host's part of fleet.yml.
- name: Make a folder on the host
  ansible.builtin.tempfile:
    state: directory
    path: /var/tmp
    prefix: pfcbench.
  register: folder

- name: Reach the host
  ansible.builtin.fail:
    msg: "unreachable. {{ folder.msg }}"
  when: folder is unreachable

- name: Install
  when: pfcbench_install | default(true) | bool
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ [here, pfcbench_package] | path_join }}"
        dest: "{{ folder.path }}/pfcbench.deb"
        mode: "0644"

    # Not the apt module, which would keep another build that has the same version.
    - name: Install the package
      ansible.builtin.shell:
        cmd: >-
          apt-get update -qq && apt-get -o DPkg::Lock::Timeout=300 install -y -qq --reinstall
          --allow-downgrades ./pfcbench.deb
        chdir: "{{ folder.path }}"
      environment:
        DEBIAN_FRONTEND: noninteractive
      register: installed

    - name: Reach the host to install
      ansible.builtin.fail:
        msg: "unreachable. {{ installed.msg }}"
      when: installed is unreachable

- name: Copy the profile
  ansible.builtin.copy:
    src: "{{ [here, pfcbench_profile] | path_join }}"
    dest: "{{ folder.path }}/{{ pfcbench_profile | basename }}"
    mode: "0600"
  when: is_local | bool

# In the background, so that a long run outlives its connection. The command module would expand
# any $NAME in an argument.
- name: Run the profile
  ansible.builtin.shell:
    cmd: >-
      exec pfcbench run --out out
      {{ (pfcbench_profile | basename if is_local else pfcbench_profile) | quote }}
      {{ pfcbench_arguments | default([]) | map('string') | map('quote') | join(' ') }}
    chdir: "{{ folder.path }}"
  async: "{{ pfcbench_timeout | default(3600) }}"
  poll: 2
  register: run
  failed_when: run.rc | default(-1) not in [0, 1, 4]

- name: Reach the host during the run
  ansible.builtin.fail:
    msg: "unreachable. Its results may be in {{ folder.path }}. {{ run.msg }}"
  when: run is unreachable

- name: Pack the results
  ansible.builtin.command:
    argv: [tar, -czf, out.tar.gz, -C, out, .]
    chdir: "{{ folder.path }}"

- name: Fetch the results
  ansible.builtin.fetch:
    src: "{{ folder.path }}/out.tar.gz"
    dest: "{{ mine }}/out.tar.gz"
    flat: true

- name: Unpack and check the results
  ansible.builtin.shell:
    cmd: >-
      tar -xzf out.tar.gz --no-same-owner && rm out.tar.gz &&
      sha256sum --check --quiet manifest.sha256 >&2
    chdir: "{{ mine }}"
  delegate_to: localhost
  become: false

- name: Note the host's verdict
  ansible.builtin.set_fact:
    passed: "{{ run.rc == 0 }}"

- name: Tidy the host
  ansible.builtin.file:
    path: "{{ folder.path }}"
    state: absent
  failed_when: false
