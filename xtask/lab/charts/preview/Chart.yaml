apiVersion: v2
name: preview
description: A preview environment of a web server, a worker, a CronJob and PostgreSQL
version: 1.0.0
