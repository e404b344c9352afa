// Command vcenter-simulator serves the lab's vCenter: govmomi's simulator with a small, plainly named inventory.
package main

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"log"
	"net/url"
	"os/signal"
	"syscall"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	// Clients such as the vSphere provider expect these endpoints on every vCenter.
	_ "github.com/vmware/govmomi/lookup/simulator"
	_ "github.com/vmware/govmomi/pbm/simulator"
	_ "github.com/vmware/govmomi/sts/simulator"
	_ "github.com/vmware/govmomi/vapi/simulator"
	_ "github.com/vmware/govmomi/vsan/simulator"
)

const password = "kubewright-lab-password"

func main() {
	listen := flag.String("listen", "127.0.0.1:18443", "address to serve on")
	cert := flag.String("cert", "", "PEM file with the server's certificate")
	key := flag.String("key", "", "PEM file with the server's key")
	flag.Parse()

	if err := serve(*listen, *cert, *key); err != nil {
		log.Fatal(err)
	}
}

func serve(listen, cert, key string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		return fmt.Errorf("reading -cert and -key: %w", err)
	}

	model := simulator.VPX()
	model.Datacenter = 0
	defer model.Remove()
	if err := model.Create(); err != nil {
		return err
	}
	mend(model)

	removeDatastore, err := populate(ctx, model)
	defer removeDatastore()
	if err != nil {
		return fmt.Errorf("building the inventory: %w", err)
	}

	// The port opens last, so a client that can connect finds the whole inventory.
	model.Service.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	model.Service.Listen = &url.URL{Host: listen, User: url.UserPassword("lab", password)}
	model.Map().SessionManager().ValidLogin = func(login *types.Login) bool {
		return (login.UserName == "lab" || login.UserName == "controller") && login.Password == password
	}
	model.Service.RegisterEndpoints = true
	model.Service.NewServer()
	log.Printf("serving https://%s/sdk", listen)

	// Closing the server would wait for clients' long polls, so the exit closes it.
	<-ctx.Done()
	return nil
}
