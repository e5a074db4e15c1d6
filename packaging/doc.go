// Package packaging holds what goes into the Debian packages besides the programs, and the script
// that builds them. It has no code, only tests that inspect and install the packages.
package packaging
