package port

import "testing"

func TestFromTriplet(t *testing.T) {
	for triplet, want := range map[string]string{
		"aarch64-linux-gnu":              "linux/arm64",
		"aarch64-unknown-linux-musl":     "linux/arm64",
		"x86_64-pc-linux-gnu":            "linux/amd64",
		"X86_64-Redhat-Linux":            "linux/amd64",
		"i686-linux-gnu":                 "linux/386",
		"arm-linux-gnueabihf":            "linux/arm",
		"armv7l-unknown-linux-gnueabihf": "linux/arm",
		"mipsel-linux-gnu":               "linux/mipsle",
		"mips64el-linux-gnuabi64":        "linux/mips64le",
		"powerpc64le-linux-gnu":          "linux/ppc64le",
		"loongarch64-linux-gnu":          "linux/loong64",
		"riscv64gc-unknown-linux-gnu":    "linux/riscv64",
		"s390x-ibm-linux-gnu":            "linux/s390x",
		"aarch64-linux-android21":        "android/arm64",
		"armv7a-linux-androideabi24":     "android/arm",
		"arm64-apple-darwin23.1.0":       "darwin/arm64",
		"x86_64-apple-macosx10.15":       "darwin/amd64",
		"arm64-apple-ios17.0-simulator":  "ios/arm64",
		"amd64-portbld-freebsd14.2":      "freebsd/amd64",
		"i486--netbsdelf":                "netbsd/386",
		"x86_64-unknown-openbsd7.6":      "openbsd/amd64",
		"x86_64-pc-solaris2.11":          "solaris/amd64",
		"powerpc64-ibm-aix7.2.0.0":       "aix/ppc64",
		"x86_64-w64-mingw32":             "windows/amd64",
		"aarch64-pc-windows-msvc":        "windows/arm64",
		"wasm32-wasi":                    "wasip1/wasm",
		"wasm32-unknown-emscripten":      "js/wasm",

		// These are near a port, and are not it.
		"aarch64_be-linux-gnu":    "linux/arm64be",
		"armeb-linux-gnueabi":     "linux/armbe",
		"x86_64-linux-gnux32":     "",
		"mips64-linux-gnuabin32":  "",
		"aarch64-linux-gnu_ilp32": "",
		"arm-none-eabi":           "",
		"x86_64-pc-cygwin":        "",
		"m68k-linux-gnu":          "",
		"linux-amd64":             "",
		"x86_64":                  "",
		"":                        "",
	} {
		got := ""
		if p, ok := FromTriplet(triplet); ok {
			got = p.String()
		}
		if got != want {
			t.Errorf("FromTriplet(%q) = %q, want %q", triplet, got, want)
		}
	}
}
