package power

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"

	"lull/model"
)

// CheckSleep reports why logind would not put the machine to sleep in that way.
func CheckSleep(ctx context.Context, method model.SleepMethod) error {
	return askLogind(ctx, func(ctx context.Context, logind dbus.BusObject) error {
		var answer string
		if err := logind.CallWithContext(ctx, managerInterface+".Can"+verbOf(method), 0).Store(&answer); err != nil {
			return fmt.Errorf("cannot ask logind: %w", err)
		}
		// The other answers are about rights and inhibitors, which may pass.
		if answer == "na" {
			return fmt.Errorf("logind says that this machine cannot %s", method)
		}
		return nil
	})
}

// GoToSleep returns once logind has begun. It gives way to any program's inhibitor, though root need not.
func GoToSleep(ctx context.Context, method model.SleepMethod) error {
	return askLogind(ctx, func(ctx context.Context, logind dbus.BusObject) error {
		var blocked string
		if err := logind.CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, managerInterface, "BlockInhibited").Store(&blocked); err != nil {
			return fmt.Errorf("cannot ask logind: %w", err)
		}
		if slices.ContainsFunc(strings.Split(blocked, ":"), func(what string) bool { return what == "sleep" || what == "shutdown" }) {
			return fmt.Errorf(`a program keeps it awake; "systemd-inhibit --list" there names it`)
		}
		const askForPassword = false
		if err := logind.CallWithContext(ctx, managerInterface+"."+verbOf(method), 0, askForPassword).Err; err != nil {
			return fmt.Errorf("logind refuses to %s: %w", method, err)
		}
		return nil
	})
}

func verbOf(method model.SleepMethod) string {
	if method == model.SleepPowerOff {
		return "PowerOff"
	}
	return "Suspend"
}

func askLogind(ctx context.Context, ask func(context.Context, dbus.BusObject) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	bus, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("cannot reach logind: %w", err)
	}
	defer bus.Close()
	return ask(ctx, bus.Object(logindName, managerPath))
}
