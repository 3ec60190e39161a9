name: Test
on:
  push:
    branches: ["**"]
  pull_request:
permissions:
  contents: read

# The exe's libraries are pinned to Debian 12's packages, so the jobs that need them run on that.
jobs:
  linux:
    name: ${{ matrix.part }}
    runs-on: ubuntu-24.04
    container:
      image: ${{ matrix.image }}
      # Wine starts through setarch, and leaves processes for init to reap.
      options: --init --security-opt seccomp=unconfined
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { part: lint, command: scripts/lint, image: "debian:12" }
          # On the runner itself, where the action builds too.
          - { part: linux, command: scripts/test --linux, image: "" }
          - { part: wine, command: scripts/test --wine, image: "debian:12" }
    steps:
      # Without git, the checkout would be no repository.
      - if: matrix.image
        run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git zstd bzip2
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/zludapack-dev/windows-libraries-*
            ~/.cache/zludapack-dev/ccache
          key: build-${{ matrix.part }}-${{ github.sha }}
          restore-keys: build-${{ matrix.part }}-
      - uses: actions/cache@v4
        if: matrix.part == 'wine'
        with:
          path: ~/.cache/zludapack-dev/wheels/*.whl
          key: wheels-linux-${{ hashFiles('tests/wheels/*.txt') }}
      - run: ${{ matrix.command }}
        env:
          ZLUDAPACK_WERROR: "ON"

  exe:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    steps:
      # Without git, the checkout would be no repository.
      - run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/zludapack-dev/windows-libraries-*
            ~/.cache/zludapack-dev/ccache
          key: build-exe-${{ github.sha }}
          restore-keys: build-exe-
      - run: scripts/build windows all
      - uses: actions/upload-artifact@v4
        with:
          name: windows-build
          path: |
            build/windows/zludapack.exe
            build/windows/tests/*.exe
            build/windows/tests/*.dll

  # What Wine cannot show: junctions, the Restart Manager, the refusal of a certificate, and Windows' own task dialog.
  windows:
    needs: exe
    runs-on: windows-2022
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: windows-build
          path: build/windows
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/zludapack-dev/wheels/*.whl
          key: wheels-windows-${{ hashFiles('tests/wheels/*.txt') }}
      - run: python -m pip install pytest
      - run: python -m pytest tests/e2e/test_window_smoke.py -q --hosts windows
      - run: python -m support.wheels
        working-directory: tests
      # Outside the user's profile, whose name doctor hides in the paths that the tests look for.
      - run: >-
          python -m pytest tests -q --hosts windows --ignore tests/e2e/test_window_smoke.py
          --basetemp "$env:RUNNER_TEMP/pytest"
