{{ render('_job.yaml', task='farewell') }}
