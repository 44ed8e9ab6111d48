apiVersion: v2
name: app
description: nginx with `leadsman hits` on its log, configured by the scratch file NAMESPACE.conf
version: 1.0.0
