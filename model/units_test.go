package model

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "1B": 1, "1K": 1 << 10, "512M": 512 << 20, "4G": 4 << 30, "4GB": 4 << 30, "4GiB": 4 << 30,
		"4g": 4 << 30, " 4 gb\r": 4 << 30, "1.5G": 3 << 29, "2T": 2 << 40, "010M": 10 << 20, "0.0001K": 1,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for want, texts := range map[string][]string{
		"is not a size": {"", "G", "-1G", "1,5G", "1e3M", "4Gi", "4P", "4G4G", "0x10M"},
		"has no unit":   {"4096", "1.5"},
		"is too large":  {"8388608T", strings.Repeat("9", 400) + "B"},
	} {
		for _, text := range texts {
			if _, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("ParseSize(%q) gives %v, not %q", text, err, want)
			}
		}
	}
}

func TestFormatSize(t *testing.T) {
	for size, want := range map[int64]string{0: "0B", 1023: "1023B", 1024: "1K", 3 << 29: "1.5G", 10 << 30: "10G", 1 << 50: "1024T"} {
		if got := FormatSize(size); got != want {
			t.Errorf("FormatSize(%d) = %q; want %q", size, got, want)
		}
	}
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "15m": 15 * time.Minute, " 2H\r": 2 * time.Hour, "1h30m": 90 * time.Minute,
		"3d": 72 * time.Hour, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
		"2:00:00": 2 * time.Hour, "00:08:09": 489 * time.Second, "100:00:00": 100 * time.Hour,
	} {
		if got, err := ParseTime(text); got != want || err != nil {
			t.Errorf("ParseTime(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "90", "d", "-1h", "-1d", "1d-1h", "1d12", "1:30", "1:60:00", "2 hours", "106752d", "106751d24h", "9999999:00:00"} {
		if got, err := ParseTime(text); err == nil || !strings.Contains(err.Error(), "write it like") {
			t.Errorf("ParseTime(%q) = %s, %v; want an error with a remedy", text, got, err)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for _, seed := range []string{"512M", "1.5 GiB", "8388607T", "0", "7\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := ParseSize(text)
		if size < 0 || err != nil && strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %d, %q", size, err)
		}
		size = min(size, 1<<62) // above that, writing may round up to a size that is too large
		if again, err := ParseSize(FormatSize(size)); err != nil || math.Abs(float64(again-size)) > float64(size)/19 {
			t.Fatalf("%d is written as %s, and read back as %d, %v", size, FormatSize(size), again, err)
		}
	})
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"90s", "1.5d12h", "106751d", "12:34:56", "-0s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		length, err := ParseTime(text)
		if length < 0 || err != nil && strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %s, %q", length, err)
		}
		if again, err := ParseTime(length.String()); again != length || err != nil {
			t.Fatalf("%s is read back as %s, %v", length, again, err)
		}
	})
}
