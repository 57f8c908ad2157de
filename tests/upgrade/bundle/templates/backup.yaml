{{ render('_job.yaml', task='backup', outcome=spec.hook) }}
