// The first process of a pod's sandbox: it holds the namespaces open and reaps orphans.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// Before an upgrade, kubeadm runs this as a Job that must end.
	if len(os.Args) > 1 && os.Args[1] == "-v" {
		println("pause")
		return
	}
	// Two channels, so that a pending SIGCHLD cannot crowd out a SIGTERM.
	stop, child := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	signal.Notify(child, syscall.SIGCHLD)
	for {
		select {
		case <-stop:
			return
		case <-child:
			reap()
		}
	}
}

func reap() {
	for {
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}
