{{ render('_job.yaml', task='migrate') }}
