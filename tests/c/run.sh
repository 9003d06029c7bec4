#!/usr/bin/env bash
# Builds the core and its C tests with warnings as errors, and runs them where that is possible.
# Usage: tests/c/run.sh [TOOLCHAIN...], by default all. docs/platforms.md has the requirements.
set -euo pipefail
cd "$(dirname "$0")/../.."
[ $# -gt 0 ] || set -- gcc clang address thread neon no-avx windows \
    macos-arm64 macos-x86 windows-arm64

build_directory=$(mktemp -d)
trap 'rm -rf "$build_directory"' EXIT
zig_cc="python -m ziglang cc -target"

for toolchain in "$@"; do
    echo "== $toolchain"
    flags="-O3 -pthread" runner=env
    case $toolchain in
    gcc | clang) cc=$toolchain ;;
    address) cc=gcc flags="-O1 -pthread -fsanitize=address,undefined -fno-sanitize-recover=all" ;;
    thread) cc=gcc flags="-O1 -pthread -fsanitize=thread" runner="setarch -R" ;;
    neon) cc=aarch64-linux-gnu-gcc flags="$flags -static" runner=qemu-aarch64 ;;
    no-avx) cc=gcc runner="qemu-x86_64 -cpu Nehalem" ;;
    windows)
        cc=x86_64-w64-mingw32-gcc flags=-O3
        runner="env WINEDEBUG=-all WINEPREFIX=$build_directory/wine wine"
        ;;
    macos-arm64) cc="$zig_cc aarch64-macos" runner= ;;
    macos-x86) cc="$zig_cc x86_64-macos" runner= ;;
    windows-arm64) cc="$zig_cc aarch64-windows-gnu" flags=-O3 runner= ;;
    *) echo "Unknown TOOLCHAIN: $toolchain" >&2 && exit 2 ;;
    esac

    mkdir "$build_directory/$toolchain"
    for source in csrc/*.c csrc/targets/*.c tests/c/test_core.c; do
        echo "$source -o $build_directory/$toolchain/$(basename "$source" .c).o"
    done | xargs -P "$(getconf _NPROCESSORS_ONLN)" -L 1 $cc $flags -c -Icsrc -std=c11 \
        -fno-math-errno -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wvla -Werror
    executable=$build_directory/$toolchain/test.exe
    $cc $flags "$build_directory/$toolchain"/*.o -lm -o "$executable"
    if [ -n "$runner" ]; then $runner "$executable"; else echo "linked, not run"; fi
    if [ "$toolchain" = windows ]; then WINEPREFIX=$build_directory/wine wineserver --wait; fi
done
