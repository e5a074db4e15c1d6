package facts

import (
	"cmp"
	"io/fs"
	"path"
	"strings"
)

const (
	pciDevices = "sys/bus/pci/devices"
	// builtInGraphics is where Intel's processors have theirs.
	builtInGraphics = "0000:00:02.0"
)

// gpus lists the models of the display controllers that can compute. Those of other makers, such as
// a BMC's, only show a console.
func gpus(root fs.FS) (models []string) {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...)) // each is optional
		return strings.TrimPrefix(strings.TrimSpace(string(text)), "0x")
	}
	makers := map[string]string{"10de": "NVIDIA", "1002": "AMD", "8086": "Intel"}
	slots, _ := fs.ReadDir(root, pciDevices) // some machines have no PCI
	for _, entry := range slots {
		slot := entry.Name()
		vendor, device := read(pciDevices, slot, "vendor"), read(pciDevices, slot, "device")
		maker := makers[vendor]
		if !strings.HasPrefix(read(pciDevices, slot, "class"), "03") || maker == "" || maker == "Intel" && slot == builtInGraphics {
			continue
		}
		name := cmp.Or(pciName(read("usr/share/misc/pci.ids"), vendor, device), vendor+":"+device)
		models = append(models, maker+" "+name)
	}
	return models
}

// pciName looks a device up in the text of pci.ids, where its line is indented under its vendor's.
func pciName(ids, vendor, device string) string {
	isVendor := false
	for line := range strings.Lines(ids) {
		if name, found := strings.CutPrefix(line, "\t"+device+"  "); found && isVendor {
			return strings.TrimSpace(name)
		} else if !strings.ContainsAny(line[:1], "\t#\n") {
			isVendor = strings.HasPrefix(line, vendor+"  ")
		}
	}
	return ""
}
