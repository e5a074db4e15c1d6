package api_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"lull/api"
	"lull/model"
)

// Run a command, wait for it to end, and print its output.
func Example() {
	ctx, client := context.Background(), api.FromEnvironment()
	dir, err := os.Getwd()
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := client.Submit(ctx, api.Submission{
		Name: "hello", WorkDir: dir, Request: api.Request{Ranks: 1, Threads: 1},
		Launch: model.Launch{Args: [][]byte{[]byte("/bin/echo"), []byte("hello")}, Umask: 0o022},
	})
	if err != nil {
		log.Fatal(err)
	}
	job, err := client.Job(ctx, receipt.ID)
	for err == nil && !job.Over() {
		job, err = client.WatchJob(ctx, job.ID, job.Revision)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Name, "is", job.State)
	if _, err := client.CopyOutput(ctx, os.Stdout, job.ID, api.OutputQuery{}); err != nil {
		log.Fatal(err)
	}
}

// With a key of its own, a program that crashes and starts again makes no second job.
func ExampleClient_Submit() {
	ctx, client := context.Background(), api.FromEnvironment()
	dir, err := os.Getwd()
	if err != nil {
		log.Fatal(err)
	}
	submission := api.Submission{
		Key: "survey-run-7", Name: "survey", WorkDir: dir, Hold: true, Request: api.Request{Ranks: 1, Threads: 1},
		Launch: model.Launch{Script: []byte("#!/bin/sh\n./survey 7\n"), Umask: 0o022},
	}
	first, err := client.Submit(ctx, submission)
	if err != nil {
		log.Fatal(err)
	}
	second, err := client.Submit(ctx, submission)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("one job:", first.ID == second.ID)
}

// Release all the held jobs. The client fetches pages as the loop needs them.
func ExampleClient_ListJobs() {
	ctx, client := context.Background(), api.FromEnvironment()
	for job, err := range client.ListJobs(ctx, api.JobQuery{States: []model.JobState{model.JobHeld}}) {
		if err == nil {
			_, err = client.Release(ctx, job.ID)
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("released", job.Name)
	}
}

// Wait until a job of some name has ended. Listing after EventReady leaves no gap, and after EventRelist closes one.
func ExampleClient_Events() {
	ctx, client := context.Background(), api.FromEnvironment()
	for event, err := range client.Events(ctx, api.EventQuery{Kinds: []api.EventKind{api.EventJob}}) {
		var jobs []api.Job
		switch event.Kind {
		case api.EventReady, api.EventRelist:
			jobs, err = client.Jobs(ctx, true)
		case api.EventJob:
			jobs = append(jobs, *event.Job)
		}
		if err != nil {
			log.Fatal(err)
		}
		for _, job := range jobs {
			if job.Name == "survey" && job.Over() {
				fmt.Println(job.Name, "is", job.State)
				return
			}
		}
	}
}

// Find hosts by their facts.
func ExampleClient_Hosts() {
	hosts, err := api.FromEnvironment().Hosts(context.Background(), "mem >= 8G")
	if err != nil {
		log.Fatal(err)
	}
	for _, host := range hosts {
		fmt.Println(host.Name, "is", host.State)
	}
}
