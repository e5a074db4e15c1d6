# Written by "go test ./agent/server -run OpenAPI -update", from the routes and the Go types.
openapi: 3.1.0
info:
  description: The API of Lull's agent, on the Unix socket /run/lull/agent.sock of any member, or with a token over HTTPS on a server. docs/api.md has its rules and limits. Each operation's x-access says who may call it, and x-time-limit-s how long it may take. Answers may gain fields and values; a request with an unknown field is refused.
  title: Lull
  version: "1"
servers:
  - description: The Unix socket.
    url: http://agent
  - url: https://{server}:7713
    variables:
      server:
        default: localhost
security:
  - {}
  - token: []
paths:
  /v1/account:
    get:
      operationId: Account
      summary: Say who the caller is in the cluster
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Account'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/authority:
    get:
      operationId: Authority
      summary: Give the certificate of the cluster's CA
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Authority'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/availability:
    get:
      operationId: Availability
      summary: List hosts by name, each with its last week hour by hour
      x-access: anyone
      x-time-limit-s: 25
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AvailabilityPage'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/bulks:
    post:
      operationId: SubmitBulk
      summary: Queue up to 25 like jobs, or none
      description: They may differ in their names, their output files' last parts and what they run. The receipt has the first id, and the others follow it.
      x-access: anyone
      x-time-limit-s: 25
      parameters:
        - $ref: '#/components/parameters/key'
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Bulk'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "422":
          $ref: '#/components/responses/422'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/desk:
    get:
      operationId: Desk
      summary: Say what Lull is doing on this machine
      description: Only on the socket. It needs no Consul.
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Desk'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/desk/away:
    delete:
      operationId: EndAway
      summary: End that early
      description: Only on the socket. It needs no Consul. It ends the caller's own, and for an admin everyone's.
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Desk'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    put:
      operationId: KeepAway
      summary: Keep Lull off this machine for a while
      description: Only on the socket. It needs no Consul. The caller must be logged in at the machine's own screen, or be an admin, and must not be a job.
      x-access: anyone
      x-time-limit-s: 6
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AwayOrder'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Desk'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/doctor:
    post:
      operationId: Doctor
      summary: Check this host, with a real dump and restore
      description: Only on the socket.
      x-access: anyone, even before the machine is a member
      x-time-limit-s: 90
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: '#/components/schemas/Check'
                type: array
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/drains:
    delete:
      operationId: Undrain
      summary: Let a host take jobs again
      x-access: an admin
      x-time-limit-s: 6
      parameters:
        - description: The host's name.
          in: query
          name: host
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Drain'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    put:
      operationId: Drain
      summary: Have a host give up its parts and take no more
      x-access: an admin
      x-time-limit-s: 6
      parameters:
        - description: The host's name.
          in: query
          name: host
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Drain'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Drain'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/errands:
    get:
      operationId: Errands
      summary: List such commands by id, without their output
      x-access: an admin
      x-time-limit-s: 25
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrandPage'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    post:
      operationId: GiveErrand
      summary: Run a command once on each host
      description: A repeat runs it again.
      x-access: an admin
      x-time-limit-s: 25
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ErrandOrder'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Errand'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/errands/{id}:
    get:
      operationId: Errand
      summary: Give one such command, with its output
      x-access: an admin
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Errand'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/errands/{id}/cancel:
    post:
      operationId: CancelErrand
      summary: Keep a command from the hosts that have not begun it
      x-access: an admin
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Errand'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/events:
    get:
      operationId: Events
      summary: Follow changes to jobs, hosts and reservations
      description: Each line is one event. Reconnect with the cursor of the last.
      x-access: anyone
      x-time-limit-s: 600
      parameters:
        - description: Some of job, host and reservation, with commas between. The default is all, or job if job or owner is given.
          in: query
          name: kind
          required: false
          schema:
            type: string
        - description: Up to 500 ids, with commas between. An array's id stands for its tasks too.
          in: query
          name: job
          required: false
          schema:
            type: string
        - description: Only this user's jobs.
          in: query
          name: owner
          required: false
          schema:
            type: string
        - description: Begin after the event that had this cursor.
          in: query
          name: cursor
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                anyOf:
                  - $ref: '#/components/schemas/Event'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/farms:
    post:
      operationId: SubmitFarm
      summary: Queue a farm
      description: The first line is the submission, and each further one a task. With a key, a repeat gives the first receipt and makes no farm.
      x-access: anyone
      x-time-limit-s: 300
      parameters:
        - $ref: '#/components/parameters/key'
      requestBody:
        content:
          application/x-ndjson:
            schema:
              anyOf:
                - $ref: '#/components/schemas/FarmSubmission'
                - $ref: '#/components/schemas/TaskSpec'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "422":
          $ref: '#/components/responses/422'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/farms/{id}/retry:
    post:
      operationId: Retry
      summary: Queue a farm's failed tasks again
      x-access: the job's owner, or an admin
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Retried'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/farms/{id}/summary:
    get:
      operationId: FarmSummary
      summary: Sum up a farm's tasks
      x-access: the job's owner, or an admin
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FarmSummary'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/farms/{id}/sync:
    post:
      operationId: Sync
      summary: Report for a farm's worker, and take its orders
      description: Only for lull-worker, on the socket.
      x-access: anyone
      x-time-limit-s: 1.5
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Sync'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Orders'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/farms/{id}/tasks:
    get:
      operationId: FarmTasks
      summary: List a farm's tasks by number
      x-access: the job's owner, or an admin
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
        - description: Only those that failed, were lost or were skipped.
          in: query
          name: failed
          required: false
          schema:
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FarmTaskPage'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    post:
      operationId: AddTasks
      summary: Add tasks to a farm
      description: Only for the farm's owner. A repeat with the same key adds none.
      x-access: anyone
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Addition'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Added'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/farms/{id}/tasks/{task}/output:
    get:
      operationId: TaskOutput
      summary: Give a task's output, or say where in a file that is
      x-access: the job's owner, or an admin
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
        - in: path
          name: task
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskOutput'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/hosts:
    delete:
      operationId: Remove
      summary: Revoke a member for good
      x-access: an admin
      x-time-limit-s: 60
      parameters:
        - description: The host's name.
          in: query
          name: host
          required: true
          schema:
            type: string
        - description: Even if it is up, or has a job's work.
          in: query
          name: force
          required: false
          schema:
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                type: object
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    get:
      operationId: Hosts
      summary: List hosts by name, with their facts
      x-access: anyone
      x-time-limit-s: 6
      parameters:
        - description: Only those that meet this expression.
          in: query
          name: needs
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostPage'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/hosts/doctor:
    post:
      operationId: DoctorOf
      summary: Have a member check itself
      description: One that is in use gives the result of its last dump and restore, and makes no new one.
      x-access: an admin
      x-time-limit-s: 90
      parameters:
        - description: The host's name.
          in: query
          name: host
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: '#/components/schemas/Check'
                type: array
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs:
    get:
      operationId: ListJobs
      summary: List jobs by id
      description: Farms' workers are left out.
      x-access: anyone
      x-time-limit-s: 6
      parameters:
        - description: Only this user's.
          in: query
          name: owner
          required: false
          schema:
            type: string
        - description: Only those in these states, with commas between.
          in: query
          name: state
          required: false
          schema:
            type: string
        - description: 'Which ended jobs to add: none, recent (the last 100) or all. The default is all if state has done, failed or cancelled, and else none.'
          in: query
          name: ended
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    post:
      operationId: Submit
      summary: Queue a job
      description: With a key, a repeat gives the first receipt and makes no job.
      x-access: anyone
      x-time-limit-s: 25
      parameters:
        - $ref: '#/components/parameters/key'
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Submission'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "422":
          $ref: '#/components/responses/422'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}:
    get:
      operationId: Job
      summary: Give one job
      x-access: anyone
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/alter:
    post:
      operationId: Alter
      summary: Change a job's terms
      x-access: the job's owner, or an admin
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Alteration'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/cancel:
    post:
      operationId: Cancel
      summary: End a job
      description: It answers once the order is stored, which is before it is carried out.
      x-access: the job's owner, or an admin
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/hold:
    post:
      operationId: Hold
      summary: Keep a job from starting
      x-access: the job's owner, or an admin
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/move:
    post:
      operationId: Move
      summary: Move a job's parts
      description: It answers once the order is stored, which is before it is carried out.
      x-access: the job's owner, or an admin
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Move'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/output:
    get:
      operationId: Output
      summary: Read up to 1 MiB of a job's output
      description: The file is read with the rights of the job's owner.
      x-access: the job's owner, or an admin
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
        - description: 'Where to begin: the next of the answer before.'
          in: query
          name: offset
          required: false
          schema:
            type: integer
        - description: Read the job's file of errors instead.
          in: query
          name: errors
          required: false
          schema:
            type: boolean
        - description: Read the output of this task of a farm instead.
          in: query
          name: task
          required: false
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Output'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/park:
    post:
      operationId: Park
      summary: Save a job, and keep it so
      description: It answers once the order is stored, which is before it is carried out.
      x-access: the job's owner, or an admin
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/release:
    post:
      operationId: Release
      summary: Undo a hold
      x-access: the job's owner, or an admin
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/resume:
    post:
      operationId: Resume
      summary: Let a parked job go on
      description: It answers once the order is stored, which is before it is carried out.
      x-access: the job's owner, or an admin
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/signal:
    post:
      operationId: Signal
      summary: Signal a job's processes
      description: It answers once the order is stored, which is before it is carried out. A repeat sends the signal again.
      x-access: the job's owner, or an admin
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Signal'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/tasks:
    get:
      operationId: Tasks
      summary: List the jobs that were made of an array, a recurring job or a farm
      x-access: anyone
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
        - description: The lowest index wanted.
          in: query
          name: from
          required: false
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/watch:
    get:
      operationId: WatchJob
      summary: Wait for a job to change
      description: It gives the job unchanged after 10 s, or at once if the agent has many watchers.
      x-access: anyone
      x-time-limit-s: 25
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
        - description: The last revision seen.
          in: query
          name: revision
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/jobs/{id}/why:
    get:
      operationId: Why
      summary: Explain what a job waits for
      x-access: anyone
      x-time-limit-s: 6
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Explanation'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/metrics:
    get:
      operationId: Metrics
      summary: Give metrics for Prometheus
      description: It answers even while Consul is away, with lull_consul_up 0. docs/monitoring.md lists the metrics.
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            text/plain; version=0.0.4; charset=utf-8:
              schema:
                type: string
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/openapi.yaml:
    get:
      operationId: OpenAPI
      summary: Give this description
      x-access: anyone, even before the machine is a member
      x-time-limit-s: 2
      responses:
        "200":
          content:
            application/yaml:
              schema:
                type: object
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/page:
    get:
      operationId: WebPage
      summary: Draw the read-only web page
      description: It is made of other routes' answers to the same caller, and their refusals are shown in it. Its HTML may change in any release.
      x-access: anyone
      x-time-limit-s: 25
      parameters:
        - description: 'Only this section: hosts, jobs, week, roles or use.'
          in: query
          name: show
          required: false
          schema:
            type: string
        - description: Only the job with this id, with all its moves.
          in: query
          name: job
          required: false
          schema:
            type: string
        - description: With show, only the hosts or jobs in this state.
          in: query
          name: state
          required: false
          schema:
            type: string
        - description: With show, only this user's jobs.
          in: query
          name: user
          required: false
          schema:
            type: string
        - description: With show, where the jobs or the week's desks begin.
          in: query
          name: cursor
          required: false
          schema:
            type: string
        - description: Unless this is empty, the page does not load itself again.
          in: query
          name: still
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            text/html; charset=utf-8:
              schema:
                type: string
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/paths:
    post:
      operationId: ResolvePath
      summary: Look at a path with the caller's rights
      x-access: anyone
      x-time-limit-s: 6
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PathQuestion'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PathAnswer'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/power:
    get:
      operationId: Power
      summary: List by name how hosts sleep
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PowerPage'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/power/sleep:
    post:
      operationId: Sleep
      summary: Put a host to sleep
      x-access: an admin
      x-time-limit-s: 60
      parameters:
        - description: The host's name.
          in: query
          name: host
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Power'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/power/wake:
    post:
      operationId: Wake
      summary: Wake a host
      description: It answers once the order is stored, which is before it is carried out.
      x-access: an admin
      x-time-limit-s: 6
      parameters:
        - description: The host's name.
          in: query
          name: host
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Power'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/reservations:
    delete:
      operationId: Unreserve
      summary: End a reservation
      x-access: an admin
      x-time-limit-s: 6
      parameters:
        - description: The reservation's name.
          in: query
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reservation'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    get:
      operationId: Reservations
      summary: List reservations by name
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReservationPage'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    post:
      operationId: Reserve
      summary: Book hosts
      description: 'Give a name to make a repeat safe: that is then refused with 409.'
      x-access: an admin
      x-time-limit-s: 6
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Booking'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reservation'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/roles:
    get:
      operationId: RolesStatus
      summary: Say how far the latest revision of the roles has got
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RolesStatus'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/roles/preview:
    post:
      operationId: PreviewRoles
      summary: Say what a directory of roles would change on each host
      x-access: an admin
      x-time-limit-s: 360
      requestBody:
        content:
          application/zip: {}
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: '#/components/schemas/Preview'
                type: array
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/roles/revisions:
    get:
      operationId: Revisions
      summary: List revisions by number
      x-access: anyone
      x-time-limit-s: 6
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RevisionPage'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    post:
      operationId: PushRoles
      summary: Publish a directory of roles
      x-access: an admin
      x-time-limit-s: 360
      parameters:
        - description: What the revision is for.
          in: query
          name: message
          required: false
          schema:
            type: string
      requestBody:
        content:
          application/zip: {}
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revision'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/roles/rollback:
    post:
      operationId: RollBackRoles
      summary: Publish an earlier revision anew
      x-access: an admin
      x-time-limit-s: 6
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rollback'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revision'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/status:
    get:
      operationId: Status
      summary: Say which agent this is
      x-access: anyone, even before the machine is a member
      x-time-limit-s: 2
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/tokens:
    get:
      operationId: Tokens
      summary: List the caller's tokens by id
      x-access: anyone
      x-time-limit-s: 6
      parameters:
        - description: Everyone's, for an admin.
          in: query
          name: all
          required: false
          schema:
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TokenInfoPage'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
    post:
      operationId: CreateToken
      summary: Make a token
      description: 'Only on the socket. Give a name to make a repeat safe: that is then refused with 409.'
      x-access: anyone
      x-time-limit-s: 6
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TokenOrder'
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewToken'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "409":
          $ref: '#/components/responses/409'
        "412":
          $ref: '#/components/responses/412'
        "413":
          $ref: '#/components/responses/413'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/tokens/{token}:
    delete:
      operationId: RevokeToken
      summary: Revoke a token, by its id or name
      x-access: anyone
      x-time-limit-s: 6
      parameters:
        - in: path
          name: token
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TokenInfo'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "404":
          $ref: '#/components/responses/404'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/usage:
    get:
      operationId: Usage
      summary: List by name what users have had
      x-access: anyone
      x-time-limit-s: 25
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UsagePage'
          description: Done.
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
  /v1/usage/report:
    get:
      operationId: UsageReport
      summary: Sum up core-hours, jobs, moves and waits by user and period
      x-access: anyone
      x-time-limit-s: 25
      parameters:
        - description: The start, in RFC 3339. The default is 7 days before the end, or by period 7 days, 8 weeks or 12 months.
          in: query
          name: from
          required: false
          schema:
            type: string
        - description: The end, in RFC 3339. The default is now.
          in: query
          name: until
          required: false
          schema:
            type: string
        - description: One of day, week and month. The default is one period.
          in: query
          name: by
          required: false
          schema:
            type: string
        - description: Only this user's.
          in: query
          name: user
          required: false
          schema:
            type: string
        - description: The time zone whose days count, such as Europe/Oslo. The default is the offset of from or until, or else the agent's zone.
          in: query
          name: zone
          required: false
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UsageReport'
          description: Done.
        "400":
          $ref: '#/components/responses/400'
        "401":
          $ref: '#/components/responses/401'
        "403":
          $ref: '#/components/responses/403'
        "412":
          $ref: '#/components/responses/412'
        "429":
          $ref: '#/components/responses/429'
        "500":
          $ref: '#/components/responses/500'
        "503":
          $ref: '#/components/responses/503'
components:
  parameters:
    cursor:
      description: The next of the page before.
      in: query
      name: cursor
      schema:
        type: string
    key:
      description: In place of the field idempotency_key.
      in: header
      name: Idempotency-Key
      schema:
        maxLength: 255
        type: string
    limit:
      description: The most items wanted.
      in: query
      name: limit
      schema:
        default: 100
        maximum: 1000
        minimum: 1
        type: integer
  responses:
    "400":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: The request is wrong.
    "401":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: 'Over HTTPS: the token is missing, revoked or expired.'
    "403":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: The caller may not do this.
    "404":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: There is no such thing.
    "409":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: It cannot be done as things stand.
    "412":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: The machine is not a member of a cluster.
    "413":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: The request is too large.
    "422":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: The key was used for another submission.
    "429":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Too much is under way. Nothing was done; try again.
    "500":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Something failed in the agent.
    "503":
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Consul or another host is away. A change may have been stored all the same.
  schemas:
    Account:
      description: An Account is the caller as the cluster knows them.
      properties:
        home:
          type: string
        host:
          description: Host is the machine that answered.
          type: string
        shell:
          type: string
        user:
          type: string
      required:
        - user
        - home
        - shell
        - host
      type: object
    Added:
      description: Added gives the numbers of an Addition's tasks, which follow each other.
      properties:
        count:
          format: int64
          type: integer
        first:
          format: int64
          type: integer
      required:
        - first
        - count
      type: object
    Addition:
      description: An Addition is more tasks for a farm that has not ended.
      properties:
        key:
          description: Key is new for each addition, and the same when one is sent again.
          type: string
        parent:
          description: Parent is the task that adds them, if one does, and Worker the job that runs it. A parent that runs again and adds the same tasks gets those of its earlier run.
          format: int64
          type: integer
        tasks:
          items:
            $ref: '#/components/schemas/TaskSpec'
          type: array
        worker:
          format: int64
          type: integer
      type: object
    Alteration:
      description: An Alteration changes the terms of a job that it has a value for.
      properties:
        begin:
          format: date-time
          type: string
        grace_s:
          type: number
        mem_per_rank_bytes:
          format: int64
          type: integer
        name:
          type: string
        on_evict:
          $ref: '#/components/schemas/Eviction'
        priority:
          format: int64
          type: integer
        time_limit_s:
          type: number
      type: object
    Array:
      description: An Array is the indices of its tasks.
      properties:
        limit:
          description: Limit is how many tasks may be under way at once, or 0 for any number.
          format: int64
          type: integer
        spans:
          description: Spans ascend, and do not overlap.
          items:
            $ref: '#/components/schemas/Span'
          type: array
      type: object
    Authority:
      description: An Authority is what a program such as curl needs to verify the servers.
      properties:
        certificate:
          description: Certificate is the CA's, as PEM.
          type: string
      required:
        - certificate
      type: object
    Availability:
      description: An Availability is what one host has been doing, hour by hour.
      properties:
        host:
          type: string
        hours:
          description: Hours has the oldest first. An hour of which nothing is known is left out.
          items:
            $ref: '#/components/schemas/Hour'
          type: array
      required:
        - host
        - hours
      type: object
    AvailabilityPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Availability'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    Away:
      description: An Away is one person's wish that Lull keep off a machine.
      properties:
        until:
          format: date-time
          type: string
        user:
          type: string
      required:
        - user
        - until
      type: object
    AwayOrder:
      description: An AwayOrder asks for that from now on. A length of 0 stands for DefaultAway, or max_away if that is less.
      properties:
        length_s:
          type: number
      type: object
    Booking:
      description: A Booking asks for a reservation. Each field means what it does in model.Reservation.
      properties:
        count:
          format: int64
          type: integer
        every:
          $ref: '#/components/schemas/Calendar'
        hosts:
          items:
            type: string
          type: array
        length_s:
          type: number
        let_finish:
          type: boolean
        name:
          description: An empty Name leaves the choice to the agent.
          type: string
        needs:
          type: string
        start:
          description: A zero Start is now. With Every, the first spell is the first from then on.
          format: date-time
          type: string
        users:
          items:
            type: string
          type: array
      type: object
    Bulk:
      description: A Bulk asks for several plain jobs, or none. They may differ only in their names, the last parts of their output files' paths, and what they run, so that one check of the cluster holds for all.
      properties:
        jobs:
          description: The first one's Key stands for all. Their ids follow each other.
          items:
            $ref: '#/components/schemas/Submission'
          type: array
      type: object
    Calendar:
      description: A Calendar says when something recurs, as in "6h", "02:30" or "tue 14:00". The zero one never does.
      properties:
        text:
          type: string
        zone:
          description: Zone is the name of the time zone that its times of day are in.
          type: string
      type: object
    Check:
      description: A Check is one finding of "lull doctor".
      properties:
        detail:
          type: string
        name:
          type: string
        remedy:
          description: Remedy is set unless the check passed.
          type: string
        result:
          examples:
            - ok
            - warning
            - failed
          type: string
      required:
        - name
        - result
        - detail
      type: object
    Dependency:
      description: A Dependency keeps a job from starting until another has met a condition.
      properties:
        job:
          format: int64
          type: integer
        when:
          examples:
            - ok
            - fail
            - any
            - start
          type: string
      type: object
    Desk:
      description: A Desk is what Lull is doing on one machine, as that machine knows without Consul.
      properties:
        away:
          description: Away has those who keep Lull off the machine, the longest first.
          items:
            $ref: '#/components/schemas/Away'
          type: array
        converging:
          description: Converging says what is being done for the roles, if anything is.
          type: string
        host:
          type: string
        idle_after_logout_s:
          type: number
        idle_after_s:
          description: The machine counts as free this long after the last input, with and without someone logged in.
          type: number
        jobs:
          items:
            $ref: '#/components/schemas/DeskJob'
          type: array
        max_away_s:
          description: MaxAwaySeconds is 0 where no one may.
          type: number
        reason:
          type: string
        roles:
          items:
            type: string
          type: array
        state:
          examples:
            - free
            - working
            - in-use
            - converging
            - drained
            - asleep
            - down
          type: string
      required:
        - host
        - state
        - reason
        - jobs
        - roles
        - converging
        - idle_after_s
        - idle_after_logout_s
        - away
        - max_away_s
      type: object
    DeskJob:
      description: A DeskJob is a job's part or end command on that machine. A farm's workers go by the farm's id.
      properties:
        disk_bytes:
          description: DiskBytes is the size of its images there.
          format: int64
          type: integer
        id:
          format: int64
          type: integer
        mem_bytes:
          format: int64
          type: integer
        name:
          type: string
        owner:
          type: string
        state:
          examples:
            - arriving
            - running
            - frozen
            - saving
            - saved
          type: string
      required:
        - id
        - name
        - owner
        - state
        - mem_bytes
        - disk_bytes
      type: object
    Drain:
      description: A Drain is an admin's order for a host to take no jobs.
      properties:
        reason:
          type: string
      type: object
    EndCommand:
      description: An EndCommand is what the shared record knows of the command that runs when the job ends. Its text is in the Launch.
      properties:
        ended:
          format: date-time
          type: string
        exit_code:
          format: int64
          type: integer
        host:
          description: Host is the one that took it.
          type: string
        output:
          description: Output is the file that has what it wrote, if it wrote anything.
          type: string
        reason:
          description: Reason says why it waits, or why it failed.
          type: string
        started:
          format: date-time
          type: string
        state:
          description: State is queued until a host takes the command, and then running, done or failed.
          examples:
            - queued
            - held
            - running
            - moving
            - suspended
            - parked
            - done
            - failed
            - cancelled
          type: string
      required:
        - state
      type: object
    Errand:
      description: An Errand is a command of "lull each", with what has become of it on each host.
      properties:
        args:
          items:
            type: string
          type: array
        at:
          format: date-time
          type: string
        by:
          type: string
        hosts:
          items:
            $ref: '#/components/schemas/ErrandResult'
          type: array
        id:
          format: int64
          type: integer
      required:
        - id
        - args
        - by
        - at
        - hosts
      type: object
    ErrandOrder:
      description: An ErrandOrder asks for a command to run once on each host that meets the needs.
      properties:
        args:
          items:
            type: string
          type: array
        needs:
          type: string
        now:
          type: boolean
        time_limit_s:
          type: number
      type: object
    ErrandPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Errand'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    ErrandResult:
      description: An ErrandResult is one host's part in an errand.
      properties:
        began:
          format: date-time
          type: string
        ended:
          format: date-time
          type: string
        exit_code:
          description: ExitCode is nil unless the command has exited.
          format: int64
          type:
            - integer
            - "null"
        host:
          type: string
        output:
          type: string
        reason:
          type: string
        state:
          examples:
            - waiting
            - running
            - done
            - failed
            - cancelled
          type: string
      required:
        - host
        - state
        - reason
        - exit_code
        - output
      type: object
    Error:
      description: An Error is the body of every answer that is not a success.
      properties:
        details:
          description: Details has a line for each mistake, where there can be many.
          items:
            type: string
          type: array
        error:
          description: Message is one line for people, with the cause and the remedy.
          type: string
      required:
        - error
      type: object
    Event:
      description: An Event gives something as it is after a change. Changes in quick succession may come as one.
      properties:
        cursor:
          description: Cursor takes the stream up again after this event, through any agent.
          type: string
        host:
          $ref: '#/components/schemas/Host'
        job:
          $ref: '#/components/schemas/Job'
        kind:
          examples:
            - job
            - host
            - reservation
            - ready
            - relist
            - heartbeat
          type: string
        reason:
          description: Reason says why a client must list again.
          type: string
        removed:
          description: Removed is set for a host or a reservation that is no more, and is given as it last was.
          type: boolean
        reservation:
          $ref: '#/components/schemas/Reservation'
      required:
        - kind
        - cursor
      type: object
    Eviction:
      description: An Eviction is a job's choice of what happens when it must leave a host.
      properties:
        grace:
          description: In nanoseconds.
          format: int64
          type: integer
        kind:
          examples:
            - ""
            - park
            - suspend
            - restart
            - signal
          type: string
        signal:
          description: Signal, such as USR1, and Grace go with EvictSignal. A Grace of 0 stands for DefaultGrace.
          type: string
      type: object
    Explanation:
      description: An Explanation is the full account of why a job waits for hosts.
      properties:
        conditions:
          items:
            $ref: '#/components/schemas/Failure'
          type: array
        expected_start:
          description: Expected is when it starts if every job ahead uses all its time and no one sits down. It is zero if unknown.
          format: date-time
          type: string
        hosts:
          description: Hosts counts those that take jobs. Failures counts them again under each condition that they fail.
          format: int64
          type: integer
        position:
          description: Position is the job's place among those that wait for hosts, from 1, or 0 if it waits for something else.
          format: int64
          type: integer
        reason:
          type: string
      required:
        - reason
        - position
        - hosts
        - conditions
      type: object
    Failure:
      description: A Failure is a condition, and the hosts that fail it.
      properties:
        condition:
          type: string
        hosts:
          items:
            type: string
          type: array
      required:
        - condition
        - hosts
      type: object
    Farm:
      description: A Farm is what anyone may know of one, besides its job.
      properties:
        keepers:
          description: 'Keepers are the hosts that have the journal: its writer, and then any copy.'
          items:
            type: string
          type: array
        max_workers:
          description: MaxWorkers is how many tasks may run at once, or 0 for any number.
          format: int64
          type: integer
        no_backups:
          description: NoBackups forgoes second copies of the last slow tasks.
          type: boolean
        repeatable:
          description: Repeatable lets a task start more than once.
          type: boolean
        round:
          description: Round counts the times that the failed tasks were asked to run again.
          format: int64
          type: integer
        tries:
          description: Tries is how often a repeatable task may fail or be lost. 0 stands for DefaultTries.
          format: int64
          type: integer
      required:
        - keepers
        - round
      type: object
    FarmSubmission:
      description: A FarmSubmission asks for a new farm. Its size and time limit are those of each task, and its Launch need name no program.
      properties:
        after:
          items:
            $ref: '#/components/schemas/Dependency'
          type: array
        append:
          description: The rest mean what they do in model.Job and model.Series.
          type: boolean
        args:
          items:
            type: string
          type: array
        array:
          $ref: '#/components/schemas/Array'
        begin:
          format: date-time
          type: string
        command:
          description: Command is a program and its arguments, in place of those.
          items:
            type: string
          type: array
        dialect:
          examples:
            - torque
            - pbspro
            - sge
            - dqs
            - lsf
            - slurm
          type: string
        env:
          additionalProperties:
            type: string
          type: object
        error_output:
          description: ErrorOutput takes standard error, if that is not to go to Output.
          type: string
        every:
          $ref: '#/components/schemas/Calendar'
        hold:
          type: boolean
        idempotency_key:
          description: 'Key makes it safe to send again: the caller''s submissions that share one make one job.'
          type: string
        inherited:
          description: Inherited names the variables that only came along from a shell. A repeat may differ in those.
          items:
            type: string
          type: array
        launch:
          $ref: '#/components/schemas/Launch'
          description: 'Launch needs no Secret: the agent makes one.'
        name:
          type: string
        numbered:
          description: 'Numbered makes patterns of both: see model.Job.Numbered.'
          type: boolean
        options:
          additionalProperties: {}
          description: Options are those of "lull submit", without the dashes. A list repeats one.
          type: object
        output:
          type: string
        queue:
          type: string
        request:
          $ref: '#/components/schemas/Request'
        script:
          description: Script is the text of a script, and Args are its arguments.
          type: string
        terms:
          $ref: '#/components/schemas/FarmTerms'
        work_dir:
          description: WorkDir and Output are absolute, with symbolic links resolved. An empty Output is lull-ID.out in WorkDir.
          type: string
      type: object
    FarmSummary:
      description: A FarmSummary sums up the tasks so far.
      properties:
        backups:
          format: int64
          type: integer
        backups_won:
          format: int64
          type: integer
        retries:
          description: Retries counts runs after a failure or a loss. Backups counts second copies, and BackupsWon those that finished first.
          format: int64
          type: integer
        run_time_s:
          $ref: '#/components/schemas/Percentiles'
          description: RunSeconds is of the tasks that ran to their end.
        states:
          additionalProperties:
            format: int64
            type: integer
          description: States counts the tasks in each state that any is in.
          type: object
        total:
          format: int64
          type: integer
      required:
        - total
        - states
        - retries
        - backups
        - backups_won
        - run_time_s
      type: object
    FarmTask:
      description: A FarmTask is what a farm's owner may know of a task.
      properties:
        after:
          description: After has the numbers or names of earlier tasks that must succeed first. A name stands for every earlier task that has it.
          items:
            type: string
          type: array
        command:
          description: Command runs under /bin/sh -c.
          type: string
        ended:
          format: date-time
          type: string
        exit_code:
          description: ExitCode is null unless the task ran to its end. It is 128 plus the signal that ended it, if one did.
          format: int64
          type:
            - integer
            - "null"
        host:
          description: Host is where it runs, or ended.
          type: string
        id:
          format: int64
          type: integer
        name:
          description: Name may be shared by many tasks.
          type: string
        parent:
          format: int64
          type: integer
        reason:
          type: string
        run_time_s:
          type: number
        state:
          examples:
            - queued
            - running
            - waiting
            - done
            - failed
            - lost
            - skipped
          type: string
        tries:
          description: Tries counts the runs that failed or were lost, and the one that succeeded.
          format: int64
          type: integer
      required:
        - id
        - command
        - state
        - exit_code
        - tries
        - run_time_s
      type: object
    FarmTaskPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/FarmTask'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    FarmTerms:
      description: FarmTerms are what the owner chooses.
      properties:
        max_workers:
          description: MaxWorkers is how many tasks may run at once, or 0 for any number.
          format: int64
          type: integer
        no_backups:
          description: NoBackups forgoes second copies of the last slow tasks.
          type: boolean
        repeatable:
          description: Repeatable lets a task start more than once.
          type: boolean
        tries:
          description: Tries is how often a repeatable task may fail or be lost. 0 stands for DefaultTries.
          format: int64
          type: integer
      type: object
    Grant:
      description: A Grant is a task for a worker to run.
      properties:
        attempt:
          description: Attempt counts from 1.
          format: int64
          type: integer
        command:
          type: string
        task:
          format: int64
          type: integer
      required:
        - task
        - command
        - attempt
      type: object
    Group:
      description: A Group is some of a job's hosts, with needs besides the job's own.
      properties:
        hosts:
          format: int64
          type: integer
        needs:
          type: string
        per_host:
          format: int64
          type: integer
      type: object
    HistoryEntry:
      description: An Event is one line of a job's history.
      properties:
        at:
          format: date-time
          type: string
        text:
          type: string
      required:
        - at
        - text
      type: object
    Host:
      description: A Host is one machine of the cluster.
      properties:
        cores:
          description: Cores and MemBytes are what the host offers to jobs, or its hardware if it offers nothing.
          format: int64
          type: integer
        cpu_model:
          type: string
        facts:
          additionalProperties: {}
          description: Facts are those that expressions can test, under the same names.
          type: object
        labels:
          additionalProperties:
            type: string
          type: object
        last_seen:
          format: date-time
          type: string
        mem_bytes:
          format: int64
          type: integer
        name:
          type: string
        reason:
          type: string
        roles:
          items:
            type: string
          type: array
        state:
          examples:
            - free
            - working
            - in-use
            - converging
            - drained
            - asleep
            - down
          type: string
        version:
          type: string
      required:
        - name
        - state
        - reason
        - cores
        - mem_bytes
        - cpu_model
        - roles
        - labels
        - facts
        - version
      type: object
    HostPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Host'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    Hour:
      description: An Hour says how long a host was in each state. Time of which nothing is known is in none.
      properties:
        seconds:
          additionalProperties:
            format: int64
            type: integer
          type: object
        start:
          format: date-time
          type: string
      required:
        - start
        - seconds
      type: object
    Job:
      description: A Job is what anyone may know of a submission.
      properties:
        after:
          items:
            $ref: '#/components/schemas/Dependency'
          type: array
        append:
          type: boolean
        begin:
          description: Begin and After are what the job must still wait for.
          format: date-time
          type: string
        checkpoint:
          description: Checkpoint is when the latest one that is kept was taken.
          format: date-time
          type: string
        core_dumped:
          type: boolean
        dialect:
          examples:
            - torque
            - pbspro
            - sge
            - dqs
            - lsf
            - slurm
          type: string
        ended:
          format: date-time
          type: string
        error_output:
          type: string
        exit_code:
          description: ExitCode is null until the job ends, and if it ends without its script having exited.
          format: int64
          type:
            - integer
            - "null"
        farm:
          $ref: '#/components/schemas/Farm'
        held:
          description: Held says who holds the job, if anyone does.
          type: string
        history:
          items:
            $ref: '#/components/schemas/HistoryEntry'
          type: array
        id:
          format: int64
          type: integer
        kept_parked:
          description: KeptParked is set while the job is to stay parked until someone resumes it.
          type: boolean
        moves:
          format: int64
          type: integer
        name:
          type: string
        never_ran:
          description: NeverRan is set if the script or command could not be started.
          type: boolean
        on_end:
          $ref: '#/components/schemas/EndCommand'
          description: OnEnd is set if the owner gave a command to run when the job ends. It never has the command's text.
        only_host:
          description: OnlyHost is the one host that has the working directory, if that is not shared.
          type: string
        output:
          type: string
        owner:
          type: string
        parts:
          description: Parts has, for a farm, one for each worker that has a host. Only Client.Job and Client.Jobs fill those in, and count their Moves.
          items:
            $ref: '#/components/schemas/Part'
          type: array
        peak_mem_bytes:
          description: PeakBytes is the sum of the parts' peaks.
          format: int64
          type: integer
        queue:
          type: string
        reason:
          type: string
        request:
          $ref: '#/components/schemas/Request'
        restarts:
          description: Restarts counts the times that the job started again, or went back to a checkpoint.
          format: int64
          type: integer
        revision:
          description: Revision grows with every change. See Client.WatchJob.
          minimum: 0
          type: integer
        run_time_s:
          description: RunSeconds leaves out the job's pauses. For a farm it is all the time since its start.
          type: number
        signal:
          description: Signal names the one that killed the script, without SIG.
          type: string
        started:
          format: date-time
          type: string
        state:
          examples:
            - queued
            - held
            - running
            - moving
            - suspended
            - parked
            - done
            - failed
            - cancelled
          type: string
        stays:
          description: Stays says where each part has been, the oldest first.
          items:
            $ref: '#/components/schemas/Stay'
          type: array
        submitted:
          format: date-time
          type: string
        task:
          $ref: '#/components/schemas/Task'
        tasks:
          $ref: '#/components/schemas/Tasks'
          description: Tasks is set on an array, a recurring job or a farm, and Task on each job that is made of one.
        work_dir:
          type: string
      required:
        - id
        - revision
        - name
        - owner
        - state
        - reason
        - exit_code
        - moves
        - restarts
        - request
        - work_dir
        - output
        - kept_parked
        - submitted
        - run_time_s
        - peak_mem_bytes
        - parts
        - history
        - stays
      type: object
    JobPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Job'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    Launch:
      description: A Launch is what a job runs. Only its owner, admins and agents may read it. Arguments and variables are bytes because JSON would rewrite a string that is not UTF-8.
      properties:
        args:
          items:
            contentEncoding: base64
            type: string
          type: array
        env:
          items:
            contentEncoding: base64
            type: string
          type: array
        input:
          description: Input is the file for its standard input, if that is not /dev/null.
          type: string
        on_end:
          contentEncoding: base64
          description: OnEnd is a command for /bin/sh, to run when the job has ended.
          type: string
        pvm:
          description: PVM has a virtual machine ready over all the job's pods when the script starts.
          type: boolean
        script:
          contentEncoding: base64
          description: Script is the submitted text, beginning with a "#!" line. If it is empty, Args is a command.
          type: string
        secret:
          contentEncoding: base64
          description: Secret lets the job's pods start commands in each other. The submitting agent makes it.
          type: string
        stack_limit:
          description: StackLimit is the soft limit in bytes, as getrlimit gives it.
          minimum: 0
          type: integer
        start_dir:
          description: StartDir is where the job starts, if that is not its working directory.
          type: string
        umask:
          format: int64
          type: integer
      type: object
    Move:
      description: A Move asks for a job's part on the host From, or for every part, to go to the host To, or to any.
      properties:
        from:
          type: string
        to:
          type: string
      type: object
    NewToken:
      description: A NewToken has the text of a token, which nothing can show again.
      properties:
        admin:
          type: boolean
        created:
          format: date-time
          type: string
        expires:
          format: date-time
          type: string
        id:
          type: string
        metrics:
          type: boolean
        name:
          type: string
        state:
          description: State is valid, expired, or void if the cluster has since been restored from a backup.
          type: string
        token:
          type: string
        urls:
          description: URLs has one for each server.
          items:
            type: string
          type: array
        user:
          type: string
      required:
        - id
        - name
        - user
        - admin
        - metrics
        - created
        - expires
        - state
        - token
        - urls
      type: object
    Notice:
      description: A Notice tells every part of a job that it is being evicted under EvictSignal.
      properties:
        cause:
          description: Cause names the host, and why the job must leave it.
          type: string
        grace:
          description: In nanoseconds.
          format: int64
          type: integer
        signal:
          type: string
      type: object
    OpenTask:
      description: An OpenTask is a task of a series, and the job that was made of it.
      properties:
        index:
          format: int64
          type: integer
        job:
          format: int64
          type: integer
      required:
        - job
        - index
      type: object
    Orders:
      description: Orders answer a Sync, once all that they rest on is in the journal and its copy.
      properties:
        drop:
          description: Drop lists tasks to forget, and to kill if they have begun. They are to give no result.
          items:
            format: int64
            type: integer
          type: array
        grants:
          description: Grants are to be run in order. Outside a repeatable farm there is at most one.
          items:
            $ref: '#/components/schemas/Grant'
          type: array
        inline:
          description: Inline is the most of a task's output that a result may carry. More goes into a file in SpillDir.
          format: int64
          type: integer
        repeatable:
          type: boolean
        resumptions:
          items:
            $ref: '#/components/schemas/Resumption'
          type: array
        spill_dir:
          type: string
        spool:
          $ref: '#/components/schemas/Spool'
          description: Spool is to be written to the farm's output file.
        stop:
          description: Stop tells the worker to exit with 0. It holds nothing of use.
          type: boolean
        time_limit_s:
          description: TimeLimitSeconds is for each task's running time, or 0 for none.
          type: number
      required:
        - inline
        - spill_dir
      type: object
    Output:
      description: An Output is a stretch of a job's output.
      properties:
        changed:
          description: Changed is when the file was last written. One that is older than the job's start is not its work.
          format: date-time
          type: string
        data:
          contentEncoding: base64
          type: string
        missing:
          description: Missing is set while there is no file, or the job has not started.
          type: boolean
        next:
          description: Next is the offset to go on from, and Size that of the present end. A file that has become shorter than the offset gives no Data, and a Next of 0.
          format: int64
          type: integer
        size:
          format: int64
          type: integer
      required:
        - data
        - next
        - size
        - missing
      type: object
    Part:
      description: A Part is a job's share of one host. The first runs the script and rank 0.
      properties:
        can_move_to:
          description: CanMoveTo lists the other hosts that would suit the part if they were free. Only Client.Job fills it.
          items:
            type: string
          type: array
        host:
          description: Host has the part or is about to.
          type: string
        image_on:
          description: ImageOn lists the hosts that have the part's image, or if it is live that of its latest checkpoint.
          items:
            type: string
          type: array
        move_asked:
          description: MoveAsked is set until a user's wish for another host is met or turned down.
          type: boolean
        ranks:
          format: int64
          type: integer
        state:
          examples:
            - waiting
            - arriving
            - running
            - saving
            - suspended
            - ended
          type: string
        worker:
          description: Worker is the job that a farm's part belongs to.
          format: int64
          type: integer
      required:
        - host
        - state
        - ranks
        - move_asked
        - image_on
        - can_move_to
      type: object
    PathAnswer:
      description: A PathAnswer has the path with its symbolic links resolved, as a Submission needs it.
      properties:
        obstacle:
          description: Obstacle is why the job could not use it, if it could not.
          type: string
        path:
          type: string
      required:
        - path
      type: object
    PathQuestion:
      description: A PathQuestion asks what a path in the cluster is to the caller.
      properties:
        path:
          description: Path is absolute, but a program's may be relative to WorkDir. For output, one that is empty is the default file in WorkDir, and a NUL begins a part that depends on the job's number.
          type: string
        use:
          examples:
            - directory
            - input
            - output
            - program
          type: string
        work_dir:
          type: string
      type: object
    Percentiles:
      description: Percentiles describe a set of numbers.
      properties:
        max:
          type: number
        min:
          type: number
        p50:
          type: number
        p90:
          type: number
        p99:
          type: number
        sum:
          type: number
      required:
        - min
        - p50
        - p90
        - p99
        - max
        - sum
      type: object
    Power:
      description: Power says how a host sleeps, and how it stands.
      properties:
        name:
          type: string
        reason:
          description: Reason says why the host is awake, or why it is not.
          type: string
        sleep_after_s:
          description: SleepAfterSeconds is 0, and SleepBy and WakeBy are empty, for a host that never sleeps.
          type: number
        sleep_by:
          examples:
            - suspend
            - poweroff
          type: string
        state:
          examples:
            - free
            - working
            - in-use
            - converging
            - drained
            - asleep
            - down
          type: string
        wake_by:
          type: string
        waking:
          type: boolean
      required:
        - name
        - state
        - sleep_after_s
        - sleep_by
        - wake_by
        - waking
        - reason
      type: object
    PowerPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Power'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    Preview:
      description: A Preview is what a directory of roles would change on one host.
      properties:
        changed:
          format: int64
          type: integer
        failed:
          format: int64
          type: integer
        host:
          type: string
        labels:
          additionalProperties:
            type: string
          type: object
        problem:
          type: string
        resources:
          items:
            $ref: '#/components/schemas/ResourceResult'
          type: array
        roles:
          additionalProperties:
            examples:
              - unchanged
              - changed
              - failed
              - skipped
              - waiting
            type: string
          description: Roles gives each of the host's roles the worst state among its resources and included roles.
          type: object
        skipped:
          format: int64
          type: integer
        stopped:
          description: Stopped says why the run ended early, if it did.
          type: string
        unchanged:
          format: int64
          type: integer
        unreachable:
          description: Unreachable or Problem says why there is no run to show.
          type: string
        waiting:
          format: int64
          type: integer
        warnings:
          items:
            type: string
          type: array
      required:
        - host
        - changed
        - failed
        - unchanged
        - skipped
        - waiting
        - resources
        - roles
      type: object
    Receipt:
      description: A Receipt answers a Submission that was queued.
      properties:
        id:
          format: int64
          type: integer
        warnings:
          items:
            type: string
          type: array
      required:
        - id
        - warnings
      type: object
    Request:
      description: A Request is the room that a job asks for. Each 0 means what it does in model.Request.
      properties:
        checkpoint_every_s:
          type: number
        cpu_level:
          type: string
        grace_s:
          type: number
        groups:
          items:
            $ref: '#/components/schemas/Group'
          type: array
        hosts:
          format: int64
          type: integer
        mem_only_places:
          type: boolean
        mem_per_rank_bytes:
          format: int64
          type: integer
        needs:
          type: string
        on_evict:
          description: OnEvict is as --on-evict takes it. An empty one is migrate.
          type: string
        per_host:
          format: int64
          type: integer
        prefers:
          type: string
        priority:
          format: int64
          type: integer
        ranks:
          format: int64
          type: integer
        rerun:
          type: boolean
        same:
          type: string
        threads:
          format: int64
          type: integer
        time_limit_s:
          type: number
        warning:
          $ref: '#/components/schemas/Warning'
      type: object
    Reservation:
      description: A Reservation is a booking that was taken. Its Start is that of the present or next spell.
      properties:
        active:
          type: boolean
        busy:
          description: Busy lists those of Held that still have a part of a job that is not one of its Users'.
          items:
            type: string
          type: array
        by:
          type: string
        count:
          format: int64
          type: integer
        every:
          $ref: '#/components/schemas/Calendar'
        held:
          items:
            type: string
          type: array
        hosts:
          items:
            type: string
          type: array
        length_s:
          type: number
        let_finish:
          type: boolean
        name:
          description: An empty Name leaves the choice to the agent.
          type: string
        needs:
          type: string
        start:
          description: A zero Start is now. With Every, the first spell is the first from then on.
          format: date-time
          type: string
        users:
          items:
            type: string
          type: array
        wanted:
          description: Wanted is the number of hosts that it is for, and Held lists those that it has now.
          format: int64
          type: integer
      required:
        - name
        - count
        - length_s
        - let_finish
        - by
        - active
        - wanted
        - held
        - busy
      type: object
    ReservationPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Reservation'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    ResourceResult:
      description: A ResourceResult is one resource's part in a run.
      properties:
        changes:
          items:
            type: string
          type: array
        diff:
          type: string
        id:
          description: ID is as roles refer to it, such as "package:chrony".
          type: string
        reason:
          description: Reason says why it failed, was skipped or waits.
          type: string
        state:
          examples:
            - unchanged
            - changed
            - failed
            - skipped
            - waiting
          type: string
      required:
        - id
        - state
      type: object
    Resumption:
      description: A Resumption ends a Wait. It is repeated for as long as that is.
      properties:
        failed:
          description: Failed counts the awaited tasks that failed, and First is the lowest of them.
          format: int64
          type: integer
        first:
          format: int64
          type: integer
        refusal:
          description: Refusal says why the wait could never end, if it could not.
          type: string
        task:
          format: int64
          type: integer
      required:
        - task
      type: object
    Retried:
      description: Retried says how many of a farm's failed tasks are queued again.
      properties:
        count:
          format: int64
          type: integer
        id:
          format: int64
          type: integer
      required:
        - id
        - count
      type: object
    Revision:
      description: A Revision is a published directory of roles.
      properties:
        at:
          format: date-time
          type: string
        bad:
          description: Bad is set if it was halted when the next was published, or was rolled back.
          type: boolean
        by:
          type: string
        hash:
          description: Hash names the blob that holds the directory.
          type: string
        message:
          type: string
        number:
          format: int64
          type: integer
      required:
        - number
        - hash
        - by
        - at
        - message
        - bad
      type: object
    RevisionPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Revision'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    RolesStatus:
      description: RolesStatus says how far the latest revision has got.
      properties:
        halted:
          description: Halted says why it goes no further, if it does not.
          type: string
        hosts:
          description: Hosts have their failures and warnings only for admins.
          items:
            $ref: '#/components/schemas/Standing'
          type: array
        revision:
          description: Revision is 0 before the first push.
          format: int64
          type: integer
      required:
        - revision
        - halted
        - hosts
      type: object
    Rollback:
      description: A Rollback names the revision to publish anew, or with 0 the last good one.
      properties:
        revision:
          format: int64
          type: integer
      type: object
    Signal:
      description: A Signal is one that has been sent to a job. Its sender gives Name and ScriptOnly.
      properties:
        limit:
          description: Limit is set on a Warning, to the time limit that it warned of. In nanoseconds.
          format: int64
          type: integer
        name:
          type: string
        notice:
          $ref: '#/components/schemas/Notice'
          description: Notice is set on the signal of an eviction.
        script_only:
          description: ScriptOnly spares the script's children.
          type: boolean
        serial:
          description: Serial grows with each signal, and Unreached lists the parts that have yet to get this one.
          format: int64
          type: integer
        unreached:
          items:
            format: int64
            type: integer
          type: array
      type: object
    Span:
      description: A Span is the indices from First to Last, in steps.
      properties:
        first:
          format: int64
          type: integer
        last:
          format: int64
          type: integer
        step:
          format: int64
          type: integer
      type: object
    Spool:
      description: A Spool is a stretch of the farm's output file. The journal fixes its text, so writing it twice does no harm.
      properties:
        file:
          type: string
        fresh:
          description: Fresh has the file made, or cut to Offset if it is longer; the next Sync's Spooled is then its size. It comes first, with no text, to a worker that has no task.
          type: boolean
        offset:
          format: int64
          type: integer
        text:
          contentEncoding: base64
          type: string
      required:
        - file
        - offset
        - text
      type: object
    Standing:
      description: A Standing is a host's record of its roles.
      properties:
        aim:
          description: Aim is the latest revision that the host knew of. State and Reason are about that one.
          format: int64
          type: integer
        changed:
          description: Changed lists what the last run that changed anything changed, at ChangedAt.
          items:
            type: string
          type: array
        changed_at:
          format: date-time
          type: string
        failures:
          description: Failures, without diffs, and Warnings are those of the last run.
          items:
            $ref: '#/components/schemas/ResourceResult'
          type: array
        host:
          type: string
        reason:
          type: string
        reboot_needed:
          type: boolean
        revision:
          description: Revision is the last one that the host ran to its end, or 0.
          format: int64
          type: integer
        state:
          examples:
            - current
            - converging
            - waiting
            - failed
          type: string
        warnings:
          items:
            type: string
          type: array
      required:
        - host
        - revision
        - aim
        - state
        - reason
        - changed
        - failures
        - warnings
        - reboot_needed
      type: object
    Status:
      description: Status describes the agent that answered.
      properties:
        host:
          type: string
        member:
          type: boolean
        site_consul:
          description: SiteConsul is set if the cluster uses the site's Consul, whose tokens Lull cannot revoke.
          type: boolean
        version:
          type: string
      required:
        - host
        - version
        - member
      type: object
    Stay:
      description: A Stay is a stretch of time for which a part was live on one host. A checkpoint does not end it.
      properties:
        from:
          format: date-time
          type: string
        host:
          type: string
        left:
          description: Left says why the part went, unless the job simply ended.
          type: string
        part:
          description: Part is an index into the job's parts.
          format: int64
          type: integer
        until:
          description: Until is zero while the part is still there.
          format: date-time
          type: string
      required:
        - part
        - host
        - from
      type: object
    Submission:
      description: A Submission asks for a new job, owned by the caller.
      properties:
        after:
          items:
            $ref: '#/components/schemas/Dependency'
          type: array
        append:
          description: The rest mean what they do in model.Job and model.Series.
          type: boolean
        args:
          items:
            type: string
          type: array
        array:
          $ref: '#/components/schemas/Array'
        begin:
          format: date-time
          type: string
        command:
          description: Command is a program and its arguments, in place of those.
          items:
            type: string
          type: array
        dialect:
          examples:
            - torque
            - pbspro
            - sge
            - dqs
            - lsf
            - slurm
          type: string
        env:
          additionalProperties:
            type: string
          type: object
        error_output:
          description: ErrorOutput takes standard error, if that is not to go to Output.
          type: string
        every:
          $ref: '#/components/schemas/Calendar'
        hold:
          type: boolean
        idempotency_key:
          description: 'Key makes it safe to send again: the caller''s submissions that share one make one job.'
          type: string
        inherited:
          description: Inherited names the variables that only came along from a shell. A repeat may differ in those.
          items:
            type: string
          type: array
        launch:
          $ref: '#/components/schemas/Launch'
          description: 'Launch needs no Secret: the agent makes one.'
        name:
          type: string
        numbered:
          description: 'Numbered makes patterns of both: see model.Job.Numbered.'
          type: boolean
        options:
          additionalProperties: {}
          description: Options are those of "lull submit", without the dashes. A list repeats one.
          type: object
        output:
          type: string
        queue:
          type: string
        request:
          $ref: '#/components/schemas/Request'
        script:
          description: Script is the text of a script, and Args are its arguments.
          type: string
        work_dir:
          description: WorkDir and Output are absolute, with symbolic links resolved. An empty Output is lull-ID.out in WorkDir.
          type: string
      type: object
    Sync:
      description: A Sync is a worker's report. It has one under way at a time.
      properties:
        hungry:
          description: Hungry asks for tasks. Outside a repeatable farm it is set only while the core is free.
          type: boolean
        opened:
          description: Opened is set once it has carried out a Fresh one.
          type: boolean
        queued:
          description: 'Queued lists the other tasks that it holds: unbegun, woken, or with a result for a later Sync. A task that was granted, and is nowhere in a Sync, never arrived or was dropped.'
          items:
            format: int64
            type: integer
          type: array
        results:
          description: Results are sent until a Sync that has them is answered.
          items:
            $ref: '#/components/schemas/TaskResult'
          type: array
        run_time_s:
          type: number
        running:
          description: Running is the task that has the worker's core, if any, and RunSeconds how long it has run.
          format: int64
          type: integer
        serial:
          description: Serial grows with each call, also with one that repeats a failed one.
          format: int64
          type: integer
        spooled:
          description: Spooled is where the last Spool that it has written and synced ends.
          format: int64
          type: integer
        waiting:
          description: Waiting lists the tasks that have given up the core until others end.
          items:
            $ref: '#/components/schemas/Wait'
          type: array
        worker:
          format: int64
          type: integer
      type: object
    Task:
      description: A Task says which task of a series a job is. The runs of a recurring job count from 1.
      properties:
        count:
          format: int64
          type: integer
        index:
          format: int64
          type: integer
        of:
          $ref: '#/components/schemas/Span'
          description: Of is the range of an array's indices, and Count their number. Both are zero for a run of a recurring job.
        series:
          format: int64
          type: integer
        worker:
          description: Worker is set on a farm's worker. Those count from 1 too.
          type: boolean
      required:
        - series
        - index
      type: object
    TaskOutput:
      description: 'A TaskOutput is both streams of a task''s recorded run: either Text, or a stretch of a file.'
      properties:
        file:
          description: File is an absolute path.
          type: string
        length:
          format: int64
          type: integer
        offset:
          format: int64
          type: integer
        text:
          contentEncoding: base64
          type: string
      type: object
    TaskResult:
      description: A TaskResult is how a run ended.
      properties:
        exit_code:
          format: int64
          type: integer
        output:
          $ref: '#/components/schemas/TaskOutput'
        reason:
          description: Reason is set if the worker ended the task, or could not start it or keep its output. It has then failed.
          type: string
        run_time_s:
          type: number
        task:
          format: int64
          type: integer
      type: object
    TaskSpec:
      description: A TaskSpec is what a task is made from. Tasks are numbered in order, from 1.
      properties:
        after:
          description: After has the numbers or names of earlier tasks that must succeed first. A name stands for every earlier task that has it.
          items:
            type: string
          type: array
        command:
          description: Command runs under /bin/sh -c.
          type: string
        name:
          description: Name may be shared by many tasks.
          type: string
      type: object
    Tasks:
      description: Tasks counts those of an array or a farm, or the runs of a recurring job so far.
      properties:
        array:
          $ref: '#/components/schemas/Array'
        done:
          format: int64
          type: integer
        every:
          $ref: '#/components/schemas/Calendar'
        failed:
          format: int64
          type: integer
        failures:
          items:
            $ref: '#/components/schemas/OpenTask'
          type: array
        made:
          description: Made counts those that have become jobs, in order of index. The jobs of a farm are its workers.
          format: int64
          type: integer
        next:
          format: date-time
          type: string
        open:
          description: Open lists those that are jobs now, and Failures the first that failed.
          items:
            $ref: '#/components/schemas/OpenTask'
          type: array
        running:
          description: Running is set for a farm.
          format: int64
          type: integer
        total:
          format: int64
          type: integer
      required:
        - total
        - done
        - failed
        - made
        - open
        - failures
      type: object
    TokenInfo:
      description: A TokenInfo is all that the cluster can tell of a token.
      properties:
        admin:
          type: boolean
        created:
          format: date-time
          type: string
        expires:
          format: date-time
          type: string
        id:
          type: string
        metrics:
          type: boolean
        name:
          type: string
        state:
          description: State is valid, expired, or void if the cluster has since been restored from a backup.
          type: string
        user:
          type: string
      required:
        - id
        - name
        - user
        - admin
        - metrics
        - created
        - expires
        - state
      type: object
    TokenInfoPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/TokenInfo'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    TokenOrder:
      description: A TokenOrder asks for a token for the caller.
      properties:
        admin:
          description: Admin lets it use its user's rights as an admin.
          type: boolean
        expires_s:
          description: ExpiresSeconds is how long it lasts. With 0 that is 90 days.
          type: number
        metrics:
          description: Metrics makes one that can read /v1/metrics and do nothing else.
          type: boolean
        name:
          description: Name is a reminder of where the token is kept.
          type: string
      type: object
    Usage:
      description: A Usage is what a user has had of the lab, or a group that shares one account.
      properties:
        account:
          description: 'Account is the name under which a user''s use counts: their own, or their group''s. A user''s groups are known from their recent jobs, so one who has none is given as their own account.'
          type: string
        core_seconds:
          description: CoreSeconds is the use so far, of which half is forgotten in each HalfLifeSeconds.
          type: number
        cores:
          description: Cores is how many are running now.
          format: int64
          type: integer
        half_life_s:
          type: number
        name:
          description: Name is a user's, or a group's after an @.
          type: string
        weight:
          description: Weight is the account's.
          format: int64
          type: integer
      required:
        - name
        - account
        - weight
        - core_seconds
        - half_life_s
        - cores
      type: object
    UsagePage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Usage'
          type: array
        next:
          type: string
      required:
        - items
        - next
      type: object
    UsageReport:
      description: A UsageReport says who used the lab between two times.
      properties:
        from:
          format: date-time
          type: string
        idle_core_hours:
          description: IdleCoreHours is what the hosts offered while they were free or working.
          type: number
        rows:
          description: Rows has one for each period and user, in that order.
          items:
            $ref: '#/components/schemas/UsageRow'
          type: array
        total:
          $ref: '#/components/schemas/UsageRow'
          description: Total is for all the rows. Its core-hours are those harvested.
        until:
          format: date-time
          type: string
      required:
        - from
        - until
        - rows
        - total
        - idle_core_hours
      type: object
    UsageRow:
      description: A UsageRow is one user's use in one period.
      properties:
        core_hours:
          type: number
        jobs:
          description: Jobs counts those that started.
          format: int64
          type: integer
        longest_wait_s:
          type: number
        mean_wait_s:
          description: The waits are those jobs', from when each could have started until it did.
          type: number
        moves:
          format: int64
          type: integer
        period:
          description: Period is the first day of the row's, as 2027-01-31, if the report is by period.
          type: string
        user:
          type: string
      required:
        - core_hours
        - jobs
        - moves
        - mean_wait_s
        - longest_wait_s
      type: object
    Wait:
      description: 'A Wait is a task''s wish to go on when others have ended: those in For, or with none all that it added.'
      properties:
        for:
          items:
            format: int64
            type: integer
          type: array
        task:
          format: int64
          type: integer
      type: object
    Warning:
      description: A Warning is a signal that a job gets when so much of its time limit is left.
      properties:
        before_s:
          type: number
        script_only:
          type: boolean
        signal:
          type: string
      type: object
  securitySchemes:
    token:
      description: From "lull token create". The socket needs none.
      scheme: bearer
      type: http
