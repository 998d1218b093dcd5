#!/usr/bin/env bats
# Installing the last commit in each way. The package goes only into a throwaway Debian.

bats_load_library pm.bash
bats_load_library systemd.bash

setup_file() {
    git config --global safe.directory '*'
    git clone -q "file://$PM_CHECKOUT" "$BATS_FILE_TMPDIR/clone"
    cd "$BATS_FILE_TMPDIR/clone" || return
    autoreconf --install
    ./configure --quiet
    make -s dist
    mv pm-*.tar.gz ..
}

teardown() {
    systemd_halt
    pm_teardown
}

# Builds the working folder, removes it, and runs the sample server from what was installed.
install_and_serve() {
    ./configure --quiet --prefix="$SCRATCH/prefix"
    make -s -j"$(nproc)" install >/dev/null
    local source=$PWD port
    cd "$SCRATCH" || return
    rm -rf "$source"
    port=$(free_port)
    PORT=$port prefix/bin/pm start prefix/share/doc/pm/examples/server.js -i 2
    assert_equal "$(load_run "http://127.0.0.1:$port/" --requests 20 --new-connections |
        jq -c '[.ok, (.pids | length)]')" '[20,2]'
}

# Leaves a fresh minimal system of this machine's release in $SCRATCH/root.
fresh_root() {
    require_root
    local release mirror
    if [[ ! -e $BATS_FILE_TMPDIR/root ]]; then
        read -r release mirror < <(apt-get indextargets --format '$(RELEASE) $(REPO_URI)' |
            grep "^$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) ")
        unshare --mount debootstrap --variant=minbase "$release" "$BATS_FILE_TMPDIR/root" "$mirror" |
            tail -n 3
    fi
    cp -a "$BATS_FILE_TMPDIR/root" root
    mkdir -p "root$TEST_ROOT"
    cat >enter <<'EOF'
#!/bin/sh -e
[ "$ENTERED" ] || ENTERED=yes exec unshare --mount "$0" "$@"
mount --bind "$SCRATCH/root" "$SCRATCH/root"
cd "$SCRATCH/root"
mount --bind "$TEST_ROOT" ".$TEST_ROOT"
for folder in dev proc sys; do mount --rbind "/$folder" "$folder"; done
pivot_root . mnt
umount --lazy /mnt
cd "$SCRATCH"
export PATH=/usr/bin:/bin:/usr/sbin:/sbin TMPDIR=/tmp
exec "$@"
EOF
    chmod +x enter
}

@test "from the tarball" {
    tar -xzf "$BATS_FILE_TMPDIR"/pm-*.tar.gz
    cd pm-*
    install_and_serve
}

@test "from a git URL" {
    git clone -q "file://$BATS_FILE_TMPDIR/clone" pm
    cd pm
    autoreconf --install
    install_and_serve
}

@test "the demo sets up a fresh system by itself" {
    fresh_root
    git clone -q "file://$BATS_FILE_TMPDIR/clone" pm
    run -0 ./enter env PORT="$(free_port)" pm/etc/scripts/demo
    assert_equal "$(grep '^Hello from instance' <<<"$output" | sort -u | wc -l)" "$(nproc)"
}

@test "the package passes lintian, serves, and is upgraded without restarting an app" {
    fresh_root
    make -s -C "$BATS_FILE_TMPDIR/clone" deb >/dev/null
    mv "$BATS_FILE_TMPDIR"/clone/pm_*.deb first.deb
    lintian --allow-root --fail-on error first.deb
    dpkg-deb --raw-extract first.deb unpacked
    sed -i '/^Version:/s/$/+1/' unpacked/DEBIAN/control
    dpkg-deb --build unpacked second.deb

    ./enter apt-get install -qq --no-install-recommends ./first.deb systemd nodejs curl >/dev/null
    cp "$PM_SOURCE/tests/harness/sandbox" .
    systemd_start ./enter ./sandbox --boot
    export PM_HOME=$TEST_ROOT/alice/.pm
    inside /usr/bin/pm startup -u alice
    alice /usr/bin/pm start /usr/share/doc/pm/examples/server.js -i 2
    pids=$(instance_field server pid)
    daemon=$(daemon_pid)

    inside dpkg --install second.deb
    [[ $(daemon_pid) != "$daemon" ]]
    assert_equal "$(alice readlink "/proc/$(daemon_pid)/exe")" /usr/bin/pmd
    assert_equal "$(instance_field server pid)" "$pids"
    assert_contains "$pids" "$(inside curl -fsS http://127.0.0.1:3000/ | awk '{ print $NF }')"
    inside /usr/bin/pm unstartup -u alice
    inside dpkg --purge pm
}
