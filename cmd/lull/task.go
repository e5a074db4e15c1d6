package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/batch"
	"lull/model"
)

const (
	// additionBytes keeps a call within what the agent takes.
	additionBytes = 900 << 10
	// addPatience is for a person. A task waits out any outage, since it would otherwise fail.
	addPatience = time.Minute
)

func (c *cli) taskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "task",
		Short:   "Add tasks to a running farm, and inside a task wait for them",
		Example: "  lull task add -- ./refine left\n  lull task add -- ./refine right\n  lull task wait && ./merge",
		Args:    refuseUnknownCommand,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(c.taskAddCommand(), c.taskWaitCommand())
	return cmd
}

func (c *cli) taskAddCommand() *cobra.Command {
	var farm string
	var common model.TaskSpec
	cmd := &cobra.Command{
		Use:   "add [OPTIONS] (-- CMD... | FILE | -)",
		Short: "Add a command, or each line of a file, to a farm, and print the tasks' numbers",
		Long: `Add a command, or each line of FILE or of standard input, to a farm, and print the new tasks'
numbers. They run in the farm's directory and environment. Inside a task the farm is its own,
and "lull task wait" waits for them. A number in a file's "#LULL --after" counts within that file.`,
		Example: "  lull task add --name fit --after 3,prepare -- ./fit --seed 7\n  lull task add --farm 41 more.txt",
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == 0 && len(args) > 0 || dash < 0 && len(args) == 1 {
				return nil
			}
			return errors.New(`add takes a command after "--", one file of tasks, or "-" for standard input`)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("after") && (len(common.After) == 0 || slices.Contains(common.After, "")) {
				return badInputf("--after has an empty value; give the names or numbers of earlier tasks")
			}
			parent, err := c.parentFor(cmd, farm)
			if err != nil {
				return err
			}
			tasks, err := tasksToAdd(cmd, args, common)
			if err != nil {
				return usageError{err}
			}
			numbers, err := c.addTasks(cmd.Context(), parent, tasks, common.After)
			if err != nil && len(numbers) == 0 {
				return err
			} else if err != nil {
				err = fmt.Errorf("only the first %d of %d tasks were added: %w", len(numbers), len(tasks), err)
			}
			rows := make(table, len(numbers))
			for i, number := range numbers {
				rows[i] = []string{strconv.Itoa(number)}
			}
			if printErr := c.reportTables(map[string]any{"id": parent.Farm, "tasks": numbers}, rows); err == nil {
				return printErr
			}
			return err
		},

		DisableFlagsInUseLine: true,
	}
	cmd.Flags().StringVar(&farm, "farm", "", "the farm's `ID` (default: that of this task)")
	cmd.Flags().StringVar(&common.Name, "name", "", "a `NAME` for each task that has none")
	cmd.Flags().StringSliceVar(&common.After, "after", nil, "run only once these earlier `TASKS`, by number or name, have succeeded")
	return c.withJSON(cmd)
}

// parentFor gives one with no ID for tasks that are no task's children.
func (c *cli) parentFor(cmd *cobra.Command, farm string) (api.RunningTask, error) {
	self, inside := api.InsideTask()
	if !cmd.Flags().Changed("farm") {
		if !inside {
			return self, badInputf("cannot tell which farm to add to, since this is not one of its tasks; give --farm ID")
		}
		return self, nil
	}
	id, err := c.jobID(cmd.Context(), farm, false)
	if err != nil || inside && id == self.Farm {
		return self, err
	}
	// An agent that is not running is told of at once.
	_, err = c.agent.Status(cmd.Context())
	return api.RunningTask{Farm: id}, err
}

// tasksToAdd reads them all, so that a mistake in a file adds none.
func tasksToAdd(cmd *cobra.Command, args []string, common model.TaskSpec) (tasks []model.TaskSpec, err error) {
	if common.Command = ":"; cmd.ArgsLenAtDash() == 0 {
		common.Command = commandLine(args)
	}
	if err := common.Validate(); err != nil {
		return nil, fmt.Errorf("cannot add the task: %w", err)
	}
	if cmd.ArgsLenAtDash() == 0 {
		return []model.TaskSpec{{Command: common.Command, Name: common.Name}}, nil
	}
	name, source := "stdin", cmd.InOrStdin()
	if args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return nil, fmt.Errorf(`cannot read the tasks in %s: %w; give a file that you can read, or put "--" before a command`, args[0], batch.Cause(err))
		}
		defer file.Close()
		name, source = args[0], file
	}
	// A program that finds no more work prints nothing.
	lines := bufio.NewReader(source)
	if _, err := lines.Peek(1); errors.Is(err, io.EOF) {
		return nil, nil
	}
	for task, err := range batch.Tasks(name, lines) {
		if err != nil {
			return nil, err
		}
		if task.Name == "" {
			task.Name = common.Name
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

var plainWord = regexp.MustCompile(`^[\w+./,:@=-]+$`)

// commandLine quotes only where it must, since people read it, and a plain line needs no shell.
func commandLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) || i == 0 && strings.Contains(word, "=") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// addTasks makes as few calls as it can. A task that is after another by its place in the file
// must wait to learn that one's number.
func (c *cli) addTasks(ctx context.Context, parent api.RunningTask, tasks []model.TaskSpec, after []string) ([]int, error) {
	numbers := []int{}
	for len(numbers) < len(tasks) {
		var some []model.TaskSpec
		bytes := 0
		for _, task := range tasks[len(numbers):] {
			known := renumber(&task, numbers)
			task.After = append(task.After, after...)
			text, _ := json.Marshal(task) // strings always encode
			if bytes += len(text) + 1; len(some) > 0 && (!known || bytes > additionBytes) {
				break
			}
			some = append(some, task)
		}
		added, err := c.addSome(ctx, parent, some)
		if err != nil {
			return numbers, err
		}
		for i := range added.Count {
			numbers = append(numbers, added.First+i)
		}
	}
	return numbers, nil
}

func (c *cli) addSome(ctx context.Context, parent api.RunningTask, tasks []model.TaskSpec) (model.Added, error) {
	if parent.ID == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, addPatience)
		defer cancel()
	}
	return parent.Add(ctx, c.agent, tasks...)
}

// renumber turns places in a file into tasks' numbers, and reports whether it knew them all.
func renumber(task *model.TaskSpec, numbers []int) bool {
	task.After = slices.Clone(task.After)
	for i, other := range task.After {
		if place, err := strconv.Atoi(other); err == nil && place > len(numbers) {
			return false
		} else if err == nil {
			task.After[i] = strconv.Itoa(numbers[place-1])
		}
	}
	return true
}

func (c *cli) taskWaitCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "wait [N...]",
		Short: "Inside a task, wait until others have ended",
		Long: `Inside a task, wait until the given tasks have ended, or else all that this one has added.
Meanwhile its core runs other tasks, and its time limit stands still. Exit with 1 if any failed.`,
		Example: "  lull task wait\n  lull task wait \"$(lull task add -- ./prepare)\"",
		Args:    takes("the numbers of tasks", 0, math.MaxInt),
		RunE:    func(cmd *cobra.Command, args []string) error { return c.waitForTasks(cmd.Context(), args) },
	})
}

func (c *cli) waitForTasks(ctx context.Context, args []string) error {
	// One argument may hold all that "lull task add" printed.
	words := strings.Fields(strings.ReplaceAll(strings.Join(args, " "), ",", " "))
	if len(args) > 0 && len(words) == 0 {
		return badInputf(`the list of tasks is empty; give numbers that "lull task add" printed, or no argument to wait for all of them`)
	}
	var tasks []int
	for _, word := range words {
		number, err := strconv.Atoi(word)
		if err != nil || number < 1 {
			return badInputf(`%.40q is not a task's number; give those that "lull task add" printed`, word)
		}
		tasks = append(tasks, number)
	}
	self, inside := api.InsideTask()
	if !inside {
		return badInputf(`only a farm's task can wait for others; to wait for a whole farm, run "lull wait ID"`)
	}
	slices.Sort(tasks)
	resumption, err := self.Wait(ctx, slices.Compact(tasks)...)
	if err == nil && c.json {
		err = c.printJSON(resumption)
	}
	if err != nil || resumption.Failed == 0 {
		return err
	}
	return fmt.Errorf(`%s failed; see "lull logs %d --task %d"`, model.Count(resumption.Failed, "awaited task"), self.Farm, resumption.First)
}
