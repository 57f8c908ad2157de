{{ render('_job.yaml', task='short-lived', ttl=0) }}
