// Package packaging holds what goes into the Debian packages besides the programs: the units, the
// settings file and the maintainer scripts. It has no code, only tests that install the packages.
package packaging
