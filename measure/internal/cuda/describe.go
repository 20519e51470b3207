package cuda

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure/internal/backend"
)

// System is the driver and its devices, by ordinal.
type System struct {
	Installed bool // even if Describe fails
	Version   int  // 13020 for CUDA 13.2
	Driver    string
	GPUs      []GPU
}

// GPU describes one device.
type GPU struct {
	UUID, Name string
	Target     compiler.Target
}

// Describe asks the driver what there is, without making a context.
func Describe() (system System, err error) {
	d, err := openDriver()
	system.Installed = d != nil
	if err != nil {
		return system, err
	}
	var version, count int32
	err = d.inOrder("listing devices",
		func() status { return d.DriverGetVersion(&version) },
		func() status { return d.DeviceGetCount(&count) })
	system.Version, system.Driver = int(version), fmt.Sprintf("CUDA %d.%d", version/1000, version%1000/10)
	if release, err := os.ReadFile("/sys/module/nvidia/version"); err == nil {
		system.Driver += ", driver " + strings.TrimSpace(string(release))
	}
	for ordinal := int32(0); ordinal < count && err == nil; ordinal++ {
		var gpu GPU
		gpu, err = d.describe(ordinal)
		system.GPUs = append(system.GPUs, gpu)
	}
	return system, err
}

func (d *driver) describe(ordinal int32) (GPU, error) {
	name := make([]byte, 256)
	device, id, err := d.identify(ordinal)
	if err == nil {
		err = d.check("naming the device", d.DeviceGetName(&name[0], int32(len(name)), device))
	}
	attribute := func(which int32) int64 {
		var value int32
		if err == nil {
			err = d.check("reading the device's limits", d.DeviceGetAttr(&value, which, device))
		}
		return int64(value)
	}
	target := compiler.Target{
		Arch:       fmt.Sprintf("sm_%d%d", attribute(attributeMajor), attribute(attributeMinor)),
		Processors: int(attribute(attributeProcessors)), MaxThreads: int(attribute(attributeMaxThreads)),
		MaxSharedBytes: attribute(attributeSharedOptIn),
	}
	for axis := range int32(3) {
		target.MaxBlock[axis], target.MaxGrid[axis] = attribute(attributeMaxBlockX+axis), attribute(attributeMaxGridX+axis)
	}
	return GPU{UUID: id, Name: unix.ByteSliceToString(name), Target: target}, err
}

func (d *driver) identify(ordinal int32) (device int32, id string, err error) {
	uuid := make([]byte, 16)
	err = d.inOrder("identifying the device",
		func() status { return d.DeviceGet(&device, ordinal) },
		func() status { return d.DeviceGetUUID(&uuid[0], device) })
	return device, fmt.Sprintf("GPU-%x-%x-%x-%x-%x", uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:]), err
}

func (d *driver) find(uuid string) (int32, error) {
	var count int32
	if err := d.check("listing devices", d.DeviceGetCount(&count)); err != nil {
		return 0, err
	}
	for ordinal := range count {
		if device, id, err := d.identify(ordinal); err != nil || id == uuid {
			return device, err
		}
	}
	return 0, backend.Unavailablef("the driver no longer lists %s", uuid)
}
