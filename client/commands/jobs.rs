//! `jobs`, `jobs cancel` and `jobs retry`.

use anyhow::Result;
use stillroom::v1::{
    CancelJobRequest, ListJobsRequest, RetryJobRequest, retry_job_request::Target,
};

use super::Client;
use crate::args::JobsCommand;

pub async fn run(client: &Client, command: Option<JobsCommand>) -> Result<()> {
    let mut jobs = client.connect().await?.jobs();
    match command {
        None => client.printer.print(jobs.list_jobs(ListJobsRequest {}).await?.get_ref()),
        Some(JobsCommand::Cancel { id }) => {
            client.printer.print(jobs.cancel_job(CancelJobRequest { id }).await?.get_ref())
        }
        Some(JobsCommand::Retry { id }) => {
            let target = Some(id.parse().map_or(Target::Turn(id), Target::Id));
            let request = RetryJobRequest { target, access: Some(client.model_access()) };
            client.printer.print(jobs.retry_job(request).await?.get_ref())
        }
    }
}
